// Walks the syntax tree of a shell command, through its lists, branches and loops, and collects the steps that matter
// to the store. Nothing is run. simple-command.ts follows each single command that the walk reaches.

import {
  type AndOr,
  forEachChild,
  type If,
  type ParsedScript,
  type Pipeline,
  type Statement,
  type SyntaxNode,
} from "unbash";
import type { WrittenContent } from "../../agents/file-edit.ts";
import { parseShell } from "../../base/parse-shell.ts";
import { redirectionSteps } from "./programs.ts";
import { type ExitStatus, Scope } from "./scope.ts";
import { followCommand, type ShellContext } from "./simple-command.ts";
import { risksInUnread, type ShellStep } from "./steps.ts";

/**
 * The walk stops after this much work, so that a huge command cannot use up the hook's time. The shim or the preload
 * still checks the calls that it did not reach. One unit is about the cost of visiting one node of the tree.
 */
const MOST_WORK = 300_000;
/** How much of each other kind of work makes one unit. */
const PER_UNIT = {
  scriptCharacters: 40,
  /** The parser reads the text of a `$(…)` again for each level of nesting. */
  substitutionCharacters: 8,
  expandedCharacters: 400,
  /** Each fork of a scope copies its variables and functions. */
  namesInScope: 20,
};

/** A word that is not the name in `$name` or `${name}`, and so may be a variable that is being set. */
const BARE_WORD = /(?<![\w$]|\$\{)\w+/g;
const MAY_CHANGE_FOLDER = ["cd", "pushd", "popd", "source", "eval"];

class Follower implements ShellContext {
  readonly steps: ShellStep[] = [];
  source = "";
  output: WrittenContent = "computed";
  #work = 0;

  follow(script: string, scope: Scope): ExitStatus {
    this.#spend(script.length / PER_UNIT.scriptCharacters);
    return this.#script(parseShell(script), script, scope);
  }

  #spend(work: number): void {
    this.#work += work;
    if (this.#work > MOST_WORK)
      throw new RangeError("the command is too long or too deeply nested for the hook to follow");
  }

  #script(script: ParsedScript | undefined, source: string, scope: Scope): ExitStatus {
    if (!script || script.errors?.length) {
      // Text that does not parse may be right in another shell, such as fish. What was parsed of it cannot be trusted.
      this.steps.push(...risksInUnread(source, scope.cwd), { type: "unknown", changesRules: true });
      return "unknown";
    }
    const outer = this.source;
    this.source = script.source ?? source;
    const status = this.#list(script.commands, scope);
    this.source = outer;
    return status;
  }

  #list(statements: readonly Statement[], scope: Scope): ExitStatus {
    let status: ExitStatus = "succeeds";
    for (const statement of statements) {
      status = this.#node(statement.command, statement.background ? scope.fork({ isConcurrent: true }) : scope);
      if (statement.background) status = "succeeds";
      const mayFail = status === "unknown" || status === "fails";
      if (scope.stopsOnError && mayFail) scope.mayHaveEnded = true;
    }
    return status;
  }

  /** Follows commands that may or may not run. */
  #branch(scope: Scope, follow: (branch: Scope) => void): ExitStatus {
    const branch = scope.fork({ isBranch: true });
    follow(branch);
    scope.merge(branch);
    return "unknown";
  }

  /**
   * Follows a chain such as `a && b || c`. From the first command that may not run, the rest is followed as a branch.
   */
  #andOr({ commands: [first, ...rest], operators }: AndOr, scope: Scope): ExitStatus {
    let status = first ? this.#node(first, scope) : "succeeds";
    let branch: Scope | undefined;
    for (const [index, command] of rest.entries()) {
      const isAnd = operators[index] === "&&";
      // In `a && b || c`, c may run whether or not b did, so the branch ends where the operator changes.
      if (branch && operators[index] !== operators[index - 1]) {
        scope.merge(branch);
        branch = undefined;
        status = "unknown";
      }
      const isSkipped = status === (isAnd ? "fails" : "succeeds");
      if (!branch && isSkipped) continue;
      const mayBeSkipped = isAnd ? status === "unknown" : status !== "fails";
      if (mayBeSkipped) branch ??= scope.fork({ isBranch: true });
      status = this.#node(command, branch ?? scope);
    }
    if (branch) scope.merge(branch);
    return branch ? "unknown" : status;
  }

  #pipeline({ commands, prefixes }: Pipeline, scope: Scope): ExitStatus {
    let status: ExitStatus = "succeeds";
    const start = this.steps.length;
    for (const command of commands) {
      const own = commands.length > 1 ? scope.fork() : scope;
      if (command !== commands[0]) own.input = this.output;
      status = this.#node(command, own);
      if (command.type !== "Command") this.output = "computed";
      // zsh runs the last part in the shell itself and bash does not, so what that part changes becomes unknown.
      if (own !== scope && command === commands.at(-1)) scope.merge(own);
    }
    // The parts of a pipeline run side by side, so of two calls neither surely sees the other's effect.
    const calls = this.steps.slice(start).filter((step) => step.type === "call");
    if (commands.length > 1 && calls.length > 1) for (const call of calls) call.isConcurrent = true;
    return prefixes.some(({ type }) => type === "Negation") ? "unknown" : status;
  }

  #if(node: If, scope: Scope): ExitStatus {
    const status = this.#node(node.clause, scope);
    if (status === "succeeds") return this.#node(node.then, scope);
    const mayRun: SyntaxNode[] = status === "fails" ? [] : [node.then];
    for (const { clause, then } of node.elif) mayRun.push(clause, then);
    if (node.else) mayRun.push(node.else);
    for (const list of mayRun) this.#branch(scope, (branch) => this.#node(list, branch));
    return "unknown";
  }

  #loop(node: SyntaxNode, scope: Scope): ExitStatus {
    // The body is followed only once, but a later round starts from what an earlier round left. So every variable that
    // the loop may set is unknown from its start, and so is the folder if the loop may change it.
    const text = this.source.slice(node.pos, node.end);
    this.#spend(text.length / PER_UNIT.scriptCharacters);
    for (const [name] of text.matchAll(BARE_WORD)) {
      scope.variables.delete(name);
      if (MAY_CHANGE_FOLDER.includes(name)) scope.cwd = undefined;
    }
    return this.#branch(scope, (branch) => this.#children(node, branch));
  }

  #children(node: SyntaxNode, scope: Scope): void {
    forEachChild(node, (child) => void this.#node(child, scope));
  }

  #node(node: SyntaxNode, scope: Scope): ExitStatus {
    this.#spend(1 + (scope.variables.size + scope.exported.size + scope.functions.size) / PER_UNIT.namesInScope);
    switch (node.type) {
      case "CompoundList":
        return this.#list(node.commands, scope);
      case "AndOr":
        return this.#andOr(node, scope);
      case "Pipeline":
        return this.#pipeline(node, scope);
      case "If":
        return this.#if(node, scope);
      case "For":
      case "ArithmeticFor":
      case "Select":
      case "While":
        return this.#loop(node, scope);
      case "Subshell":
        return this.#node(node.body, scope.fork());
      case "BraceGroup":
        return this.#node(node.body, scope);
      case "Redirected":
        for (const redirection of node.redirects) this.#children(redirection, scope);
        this.steps.push(...redirectionSteps(node.redirects, "computed", scope, this.source));
        return this.#node(node.command, scope);
      case "Function":
        this.steps.push(...risksInUnread(this.source.slice(node.pos, node.end), scope.cwd));
        scope.functions.add(node.name.value);
        return "succeeds";
      case "CommandExpansion":
      case "ProcessSubstitution": {
        this.#spend(node.text.length / PER_UNIT.substitutionCharacters);
        // The shell waits for `$(…)`, whereas `<(…)` runs beside its command.
        const subshell = node.type === "CommandExpansion" ? scope.fork() : scope.fork({ isConcurrent: true });
        return this.#script(node.script, this.source, subshell);
      }
      case "Command":
        this.#children(node, scope);
        return followCommand(node, scope, this);
      case "SimpleExpansion":
      case "ParameterExpansion":
        return this.#expansion(node, scope);
      case "CaseItem":
      case "Coproc":
      case "TestLogical":
        return this.#branch(scope, (branch) => this.#children(node, branch));
      case "ArithmeticCommand":
      case "ArithmeticExpansion":
        // Arithmetic can assign to any variable.
        scope.variables.clear();
    }
    this.#children(node, scope);
    return "unknown";
  }

  #expansion(node: SyntaxNode & { type: "SimpleExpansion" | "ParameterExpansion" }, scope: Scope): ExitStatus {
    const name = node.type === "SimpleExpansion" ? node.text.slice(1) : node.parameter;
    this.#spend((scope.variables.get(name)?.length ?? 0) / PER_UNIT.expandedCharacters);
    if (node.type === "SimpleExpansion" || !node.operation) return "unknown";
    // An operation such as `${name:=$(command)}` may set the variable, and may or may not run the command.
    scope.variables.delete(name);
    return this.#branch(scope, (branch) => this.#children(node, branch));
  }
}

/** The steps of a shell command that starts in `cwd`, in the order in which they would run. */
export function followShell(command: string, cwd: string | undefined): ShellStep[] {
  const follower = new Follower();
  try {
    follower.follow(command, new Scope(cwd));
  } catch (error) {
    // A RangeError means that the work ran out or the stack overflowed. The steps found before that are still right.
    if (!(error instanceof RangeError)) throw error;
    follower.steps.push(...risksInUnread(command, cwd));
  }
  return follower.steps;
}
