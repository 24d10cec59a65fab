// Reads a scratch project's history.

export const HISTORY = ".forge/store/.guard/history.jsonl";
export const entriesOf = (project, ...words) =>
  JSON.parse(project.guard(["history", "--json", ...words]).stdout).entries;
export const undo = (project, ...words) => project.guard(["undo", ...words.map(String)]);

/** The options of a call by Claude Code in this session. */
export const inSession = (session) => ({ env: { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: session } });
