// What is known of a shell's state at one point of a command.

import type { Content } from "../../agents/file-edit.ts";
import { AUDIT_VARIABLES } from "../../report/log.ts";
import type { Circumstances } from "./steps.ts";

/**
 * What is known of a command's exit status, which decides whether the commands after `&&`, `||` or `then` run.
 *
 * "likely-succeeds" is for a command that is run for its effect, such as `mkdir` or a store-cli call. The agent expects
 * it to succeed, so a command after `&&` is judged as one that will run. "unknown" is for a command that may be a test,
 * such as `grep`, and makes what follows conditional.
 */
export type Outcome = "succeeds" | "fails" | "likely-succeeds" | "unknown";

export class Scope {
  /** The shell's folder. It is undefined where it cannot be known. */
  cwd: string | undefined;
  /** The variables whose values are known. Any other variable may hold anything. */
  variables = new Map<string, string>();
  /** The names of the variables that the command exports. */
  exported = new Set<string>();
  /** The names of the functions that the command defines. */
  functions = new Set<string>();
  /** The commands here are in a branch or a loop, and may not run. */
  isBranch = false;
  /** An earlier command, such as `exit`, may have ended the shell. */
  mayHaveEnded = false;
  /** `set -e` is on. */
  stopsOnError = false;
  /** The commands here run beside others, in no known order. */
  isConcurrent = false;
  /** What the previous part of the pipeline prints. */
  input: Content | undefined;

  constructor(cwd: string | undefined) {
    this.cwd = cwd;
  }

  get isConditional(): boolean {
    return this.isBranch || this.mayHaveEnded;
  }

  get circumstances(): Circumstances {
    const { cwd, isConditional, isConcurrent } = this;
    return {
      cwd,
      isConditional,
      isConcurrent,
      isAudit: AUDIT_VARIABLES.some((name) => this.exportedValue(name) === "1"),
    };
  }

  exportedValue(name: string): string | undefined {
    return this.exported.has(name) ? this.variables.get(name) : undefined;
  }

  get(name: string): string | undefined {
    return name === "PWD" ? this.cwd : this.variables.get(name);
  }

  set(name: string, value: string | undefined): void {
    if (value === undefined) this.variables.delete(name);
    else this.variables.set(name, value);
  }

  /** Makes a copy for a subshell or a branch. Changes to the copy reach this scope only through `merge`. */
  fork(changes: Partial<Pick<Scope, "isBranch" | "isConcurrent" | "stopsOnError">> = {}): Scope {
    const copies = {
      variables: new Map(this.variables),
      exported: new Set(this.exported),
      functions: new Set(this.functions),
    };
    return Object.assign(new Scope(this.cwd), this, copies, changes);
  }

  /** The state of a new shell that is started from here. It gets only the exported variables, and no functions. */
  inherited(): Scope {
    const child = this.fork({ stopsOnError: false });
    for (const name of this.variables.keys()) if (!this.exported.has(name)) child.variables.delete(name);
    child.functions.clear();
    return child;
  }

  /** Takes in a branch that may or may not have run. A folder or a variable that the branch changed becomes unknown. */
  merge(branch: Scope): void {
    if (branch.cwd !== this.cwd) this.cwd = undefined;
    for (const [name, value] of this.variables) if (branch.variables.get(name) !== value) this.variables.delete(name);
    for (const name of branch.functions) this.functions.add(name);
    this.mayHaveEnded ||= branch.mayHaveEnded;
    this.stopsOnError ||= branch.stopsOnError;
  }

  /** Gives up what is known, after code that cannot be followed has run in this shell, as with `source` or `eval`. */
  forget(): void {
    this.cwd = undefined;
    this.variables.clear();
    this.mayHaveEnded = true;
  }
}
