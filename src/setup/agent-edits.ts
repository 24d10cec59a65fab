// Plans `setup` for one agent: the edits to its settings, and the steps that are left for the user.

import path from "node:path";
import type { Agent, Setting, Site } from "../agents/agent.ts";
import { worktreeCount } from "../git/checkout.ts";
import { escapeGlob, gitPath } from "../git/repository.ts";
import { askGit } from "../git/run.ts";
import { withLastNewline } from "./marked-lines.ts";
import { serverPreloadFile, serverPreloadText } from "./server-preload.ts";
import { functionNames, needsStartFunction, startFunctionEdit, startUpFile } from "./start-function.ts";
import { editFor, stateOf, type TextEdit, unchanged } from "./text-edits.ts";

export interface AgentSetup {
  edits: TextEdit[];
  toDo: string[];
}

function isTrackedByGit({ file }: Setting, { top = "" }: Site): boolean {
  return askGit(top, "ls-files", "--error-unmatch", "--", file) !== undefined;
}

/** Lists a personal setting's file in .git/info/exclude, so that it is not committed. There is no edit without git. */
function excludeFromGit({ file }: Setting, { top = "" }: Site): TextEdit[] {
  const exclude = gitPath(top, "info/exclude");
  if (!exclude) return [];
  const isIgnored = askGit(top, "check-ignore", "-q", "--", file) !== undefined;
  // Every worktree reads this one list and may have such a file of its own, so a removal must then leave the entry.
  const isShared = worktreeCount(top) > 1;
  // git takes a comment only on a line of its own.
  const block = `# store-guard setup\n/${escapeGlob(path.relative(top, file))}\n`;
  return [
    {
      file: exclude,
      add: (text) => (isIgnored || text.includes(block) ? text : withLastNewline(text) + block),
      remove: (text) => (isShared ? text : text.replace(block, "")),
    },
  ];
}

function setupForUser(agent: Agent): string {
  return `store-guard setup ${agent.name} --user`;
}

/** The edits for one setting. A personal setting must not go into a file that git tracks. */
function planSetting(setting: Setting, agent: Agent, site: Site, stub: () => string): AgentSetup {
  const edit = editFor(setting, stub);
  if (setting.type === "toml-server-env") {
    const preload = { file: serverPreloadFile(), add: () => serverPreloadText(stub()), remove: unchanged };
    // This file may be committed, so setup does not hide it from git. A removal takes out an entry that does.
    const exclusion = excludeFromGit(setting, site).map((entry) => ({ ...entry, add: unchanged }));
    return { edits: [preload, edit, ...exclusion], toDo: [] };
  }
  if ("hiddenBy" in setting) {
    // Earlier releases wrote the option into the project's files, where it would hide the user's.
    const projectFiles = (setting.hiddenBy ?? []).filter((file) => file !== setting.file);
    const removals = projectFiles.map((file) => ({ file, add: edit.remove, remove: edit.remove }));
    // The user's settings serve other projects too, so a removal from this project leaves them.
    return { edits: [{ ...edit, remove: unchanged }, ...removals], toDo: [] };
  }
  if (!setting.isPersonal) return { edits: [edit], toDo: [] };
  if (!isTrackedByGit(setting, site)) return { edits: [...excludeFromGit(setting, site), edit], toDo: [] };
  // A personal setting that was committed all the same must still be upgraded and removed.
  if (stateOf(edit).isPresent) return { edits: [edit], toDo: [] };
  const advice = `git tracks ${setting.file}, so setup leaves it alone. To guard ${agent.title} in a subfolder too, run: ${setupForUser(agent)}`;
  return { edits: [], toDo: [advice] };
}

/** What an agent that needs a start function lacks without one, and how to get it. */
function adviceWithoutStartFunction(agent: Agent, { root }: Site): string {
  if (agent.directCommand) {
    const remedy = root ? `run: ${setupForUser(agent)}` : "start it with store-guard run";
    return `${agent.directCommand} is not guarded when you run it in a terminal, as it loads no extension there. To guard that too, ${remedy}`;
  }
  const remedy = root ? `run: ${setupForUser(agent)}` : `start it with: store-guard run -- ${agent.name}`;
  return `The calls of ${agent.title} are checked, but not recorded in the history. To be able to undo them, ${remedy}`;
}

/** Only `setup --user` edits the shell's start-up file, since that file serves all of the user's projects. */
async function planStartFunction(agent: Agent, site: Site): Promise<AgentSetup> {
  if (!needsStartFunction(agent)) return { edits: [], toDo: [] };
  const startUp = site.root ? undefined : await startUpFile(site);
  if (!startUp) return { edits: [], toDo: [adviceWithoutStartFunction(agent, site)] };
  const [program] = functionNames(agent, startUp);
  const advice = program
    ? `Open a new terminal, in which ${program} will start with the guard.`
    : adviceWithoutStartFunction(agent, site);
  return { edits: [startFunctionEdit(agent, startUp)], toDo: [advice] };
}

/** `stub` gives the path of the preload's stub. It may write that file, so it is called only where it is needed. */
export async function planAgentSetup(agent: Agent, site: Site, stub: () => string): Promise<AgentSetup> {
  const environment = agent.environment?.(site) ?? [];
  const parts = [...agent.hook(site), ...environment].map((setting) => planSetting(setting, agent, site, stub));
  parts.push(await planStartFunction(agent, site));

  const edits = parts.flatMap((part) => part.edits);
  const toDo = [agent.stillToDo, ...parts.flatMap((part) => part.toDo)];
  const worksOnlyAtRoot = site.root && !agent.looksUpwards && environment.length === 0;
  if (worksOnlyAtRoot) toDo.push(`Start ${agent.title} in the project's root, or run: ${setupForUser(agent)}`);
  return { edits, toDo };
}
