// The command lines in agents' settings. A project commits them, so each must run under any home folder and any shell.

/** The launcher's path under the home folder. `setup` writes this script, which knows where the guard and Node are. */
export const LAUNCHER = ".local/share/store-guard/store-guard";

/** The text has no quote and no dollar sign, so that it can stand in a line for any shell. */
export const UNGUARDED_NOTICE = "store-guard is not set up on this machine, so the Forge store is unguarded.";

const GUARD = `~/${LAUNCHER}`;

/**
 * One action, written for each family of shells. The PowerShell text must hold no double quote: see `lineForAnyShell`.
 */
export interface Statement {
  /** For sh, bash, zsh and fish. */
  unix: string;
  powerShell?: string;
}

/**
 * Joins statements into one line that works in PowerShell and in the Unix shells. It has this form:
 *
 *     echo "\" | Out-Null; <PowerShell statements>; exit 0 #" >/dev/null; <Unix statements>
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

/**
 * The notice in the form that Claude Code, Codex and Gemini CLI take. The model is told too, in case no user is
 * watching.
 */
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
 * A statement that prints the answer if the guard does not work on this machine. It asks for the guard's version,
 * because the launcher is still there after the guard has been uninstalled, and then prints nothing.
 */
export function noticeStatement(answer: StartAnswer): Statement {
  const json = JSON.stringify(answer);
  const table = asPowerShell(answer);
  return {
    unix: `test -x ${GUARD} && ${GUARD} --version | grep -q . || echo '${json}'`,
    powerShell: `if (-not ((Test-Path ${GUARD}) -and (${GUARD} --version))) { ${table} | ConvertTo-Json -Compress }`,
  };
}

/**
 * A statement that appends the output of `store-guard env` to the script that a variable names, if the variable is set.
 */
export function environmentStatement(variable: string): Statement {
  return { unix: `test -z "$${variable}" || test ! -x ${GUARD} || ${GUARD} env >>"$${variable}"` };
}
