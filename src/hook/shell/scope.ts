// What is known of a shell's state at one point of a command.
import type { Content } from "../../agents/file-edit.ts";
import { AUDIT_VARIABLES } from "../../report/log.ts";
import type { Circumstances } from "./steps.ts";

export class Scope {
  /** Undefined where it cannot be known. */
  cwd: string | undefined;
  /** Only the variables whose values are known. */
  variables = new Map<string, string>();
  exported = new Set<string>();
  functions = new Set<string>();
  /** What comes here may not run at all. */
  isBranch = false;
  mayHaveEnded = false;
  stopsOnError = false;
  /** It runs beside other calls, in no known order. */
  isConcurrent = false;

  /** What the part of a pipeline before this one prints. */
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

  /** A copy, whose changes stay its own unless it is merged. */
  fork(changes: Partial<Pick<Scope, "isBranch" | "isConcurrent" | "stopsOnError">> = {}): Scope {
    const copies = {
      variables: new Map(this.variables),
      exported: new Set(this.exported),
      functions: new Set(this.functions),
    };
    return Object.assign(new Scope(this.cwd), this, copies, changes);
  }

  /** What a new shell started from here begins with. */
  inherited(): Scope {
    const child = this.fork({ stopsOnError: false });
    for (const name of this.variables.keys()) if (!this.exported.has(name)) child.variables.delete(name);
    child.functions.clear();
    return child;
  }

  /** Keeps only what holds whether or not the branch ran. */
  merge(branch: Scope): void {
    if (branch.cwd !== this.cwd) this.cwd = undefined;
    for (const [name, value] of this.variables) if (branch.variables.get(name) !== value) this.variables.delete(name);
    for (const name of branch.functions) this.functions.add(name);
    this.mayHaveEnded ||= branch.mayHaveEnded;
    this.stopsOnError ||= branch.stopsOnError;
  }

  /** After code that cannot be followed has run in this shell. */
  forget(): void {
    this.cwd = undefined;
    this.variables.clear();
    this.mayHaveEnded = true;
  }
}
