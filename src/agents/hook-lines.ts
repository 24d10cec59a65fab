// The command lines in agents' settings. A project commits them, so each must run under any home folder and any shell.

/** The script, under the home folder, by which a hook finds this machine's guard and Node. */
export const LAUNCHER = ".local/share/store-guard/store-guard";

/** The text has no quote and no dollar sign, so that it can stand in a line for any shell. */
export const UNGUARDED_NOTICE = "store-guard is not set up on this machine, so the Forge store is unguarded.";

const GUARD = `~/${LAUNCHER}`;

/** One action, written twice. The PowerShell text must hold no double quote. */
export interface Statement {
  /** For sh, bash, zsh and fish. */
  unix: string;
  powerShell?: string;
}

/**
 * Joins statements into one line that PowerShell and the Unix shells each read in their own way.
 *
 * A backslash does not escape a quote in PowerShell. There the string ends at once, the PowerShell statements run, and
 * the rest of the line is a comment. In the other shells those statements are a string that `echo` throws away.
 */
export function lineForAnyShell(statements: readonly Statement[]): string {
  const powerShell = statements.flatMap((statement) => statement.powerShell ?? []);
  const unix = statements.map((statement) => statement.unix);
  return `echo "\\" | ${["Out-Null", ...powerShell, "exit 0"].join("; ")} #" >/dev/null; ${unix.join("; ")}`;
}

/** Asks the guard about a tool call, and does nothing where the guard is not set up. */
export function hookLine(agentName: string): string {
  const call = `${GUARD} hook --agent ${agentName}`;
  return lineForAnyShell([
    {
      unix: `test ! -x ${GUARD} || ${call}`,
      // PowerShell would otherwise turn the exit code 2 of a denial into 1.
      powerShell: `if (Test-Path ${GUARD}) { ${call}; exit $LASTEXITCODE }`,
    },
  ]);
}

/** The JSON that a start hook prints. */
export interface StartAnswer {
  [key: string]: string | StartAnswer;
}

/** The notice as Claude Code, Codex and Gemini CLI take it. The model gets it too, since often nobody is watching. */
export const NOTICE_FOR_USER_AND_MODEL: StartAnswer = {
  systemMessage: UNGUARDED_NOTICE,
  hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: UNGUARDED_NOTICE },
};

function asPowerShell(value: string | StartAnswer): string {
  if (typeof value === "string") return `'${value}'`;
  const fields = Object.entries(value).map(([key, inner]) => `${key}=${asPowerShell(inner)}`);
  return `@{${fields.join("; ")}}`;
}

/**
 * Prints the answer unless the guard runs.
 * The launcher outlasts an uninstall and then prints nothing, so its being there is not enough.
 */
export function noticeStatement(answer: StartAnswer): Statement {
  const json = JSON.stringify(answer);
  const table = asPowerShell(answer);
  return {
    unix: `test -x ${GUARD} && ${GUARD} --version | grep -q . || echo '${json}'`,
    powerShell: `if (-not ((Test-Path ${GUARD}) -and (${GUARD} --version))) { ${table} | ConvertTo-Json -Compress }`,
  };
}

/** Appends the shim and the preload to the script that a variable names, where that variable is set. */
export function environmentStatement(variable: string): Statement {
  return { unix: `test -z "$${variable}" || test ! -x ${GUARD} || ${GUARD} env >>"$${variable}"` };
}
