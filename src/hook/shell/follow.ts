// Follows a shell command's lists, branches and loops to find its store-cli calls and the files that it writes. Nothing is run.

import {
  type AndOr,
  forEachChild,
  type If,
  type ParsedScript,
  type Pipeline,
  type Statement,
  type SyntaxNode,
} from "unbash";
import type { Content } from "../../agents/file-edit.ts";
import { parseShell } from "../../base/text/parse-shell.ts";
import type { Outcome } from "./builtins.ts";
import { Scope } from "./scope.ts";
import { followCommand, noteRedirections, type ShellContext } from "./simple-command.ts";
import type { ShellStep } from "./steps.ts";

/** Past this much work, in about one unit for each piece of syntax, the rest is left to the other doors. */
const MOST_WORK = 300_000;

class Follower implements ShellContext {
  readonly steps: ShellStep[] = [];
  source = "";
  output: Content = "computed";
  #work = 0;

  follow(script: string, scope: Scope): Outcome {
    this.#spend(script.length / 40);
    return this.#script(parseShell(script), script, scope);
  }

  #spend(work: number): void {
    this.#work += work;
    if (this.#work > MOST_WORK)
      throw new RangeError("the command is too long or too deeply nested for the hook to follow");
  }

  #script(script: ParsedScript | undefined, source: string, scope: Scope): Outcome {
    if (!script || script.errors?.length) {
      // It may be another shell's syntax, of which the tree would give a wrong picture.
      this.steps.push({ type: "unknown", changesRules: true });
      return "asks";
    }
    const outer = this.source;
    this.source = script.source ?? source;
    const outcome = this.#list(script.commands, scope);
    this.source = outer;
    return outcome;
  }

  #list(statements: readonly Statement[], scope: Scope): Outcome {
    let outcome: Outcome = "succeeds";
    for (const statement of statements) {
      outcome = this.#node(statement.command, statement.background ? scope.fork({ isConcurrent: true }) : scope);
      if (statement.background) outcome = "succeeds";
      scope.mayHaveEnded ||= scope.stopsOnError && (outcome === "asks" || outcome === "fails");
    }
    return outcome;
  }

  #branch(scope: Scope, follow: (branch: Scope) => void): Outcome {
    const branch = scope.fork({ isBranch: true });
    follow(branch);
    scope.merge(branch);
    return "asks";
  }

  #andOr({ commands: [first, ...rest], operators }: AndOr, scope: Scope): Outcome {
    let outcome = first ? this.#node(first, scope) : "succeeds";
    let branch: Scope | undefined;
    for (const [index, command] of rest.entries()) {
      const isAnd = operators[index] === "&&";
      if (branch && operators[index] !== operators[index - 1]) {
        scope.merge(branch);
        [branch, outcome] = [undefined, "asks"];
      }
      if (!branch && outcome === (isAnd ? "fails" : "succeeds")) continue;
      if (isAnd ? outcome === "asks" : outcome !== "fails") branch ??= scope.fork({ isBranch: true });
      outcome = this.#node(command, branch ?? scope);
    }
    if (branch) scope.merge(branch);
    return branch ? "asks" : outcome;
  }

  #pipeline({ commands, prefixes }: Pipeline, scope: Scope): Outcome {
    let outcome: Outcome = "succeeds";
    const start = this.steps.length;
    for (const command of commands) {
      const own = commands.length > 1 ? scope.fork() : scope;
      if (command !== commands[0]) own.input = this.output;
      outcome = this.#node(command, own);
      if (command.type !== "Command") this.output = "computed";
      // zsh runs the last part in the shell itself, and bash does not.
      if (own !== scope && command === commands.at(-1)) scope.merge(own);
    }
    // The parts of a pipeline run side by side, so of two calls neither surely sees the other's effect.
    const calls = this.steps.slice(start).filter((step) => step.type === "call");
    if (commands.length > 1 && calls.length > 1) for (const call of calls) call.isConcurrent = true;
    return prefixes.some(({ type }) => type === "Negation") ? "asks" : outcome;
  }

  #if(node: If, scope: Scope): Outcome {
    const outcome = this.#node(node.clause, scope);
    if (outcome === "succeeds") return this.#node(node.then, scope);
    const others = [...node.elif.flatMap(({ clause, then }) => [clause, then]), ...(node.else ? [node.else] : [])];
    for (const list of outcome === "fails" ? others : [node.then, ...others])
      this.#branch(scope, (branch) => this.#node(list, branch));
    return "asks";
  }

  #loop(node: SyntaxNode, scope: Scope): Outcome {
    // A later round starts from what an earlier one left, so whatever the loop names bare is unknown throughout.
    const text = this.source.slice(node.pos, node.end);
    this.#spend(text.length / 40);
    for (const [name] of text.matchAll(/(?<![\w$]|\$\{)\w+/g)) {
      scope.variables.delete(name);
      if (["cd", "pushd", "popd", "source", "eval"].includes(name)) scope.cwd = undefined;
    }
    return this.#branch(scope, (branch) => this.#children(node, branch));
  }

  #children(node: SyntaxNode, scope: Scope): void {
    forEachChild(node, (child) => void this.#node(child, scope));
  }

  #node(node: SyntaxNode, scope: Scope): Outcome {
    this.#spend(1 + (scope.variables.size + scope.exported.size + scope.functions.size) / 20);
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
        noteRedirections(node.redirects, "computed", scope, this);
        return this.#node(node.command, scope);
      case "Function":
        scope.functions.add(node.name.value);
        return "succeeds";
      case "CommandExpansion":
      case "ProcessSubstitution":
        // Each level of nesting reads its text again.
        this.#spend(node.text.length / 8);
        return this.#script(
          node.script,
          this.source,
          scope.fork(node.type === "CommandExpansion" ? {} : { isConcurrent: true }),
        );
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
        scope.variables.clear();
    }
    this.#children(node, scope);
    return "asks";
  }

  #expansion(node: SyntaxNode & { type: "SimpleExpansion" | "ParameterExpansion" }, scope: Scope): Outcome {
    const name = node.type === "SimpleExpansion" ? node.text.slice(1) : node.parameter;
    this.#spend((scope.variables.get(name)?.length ?? 0) / 400);
    if (node.type === "SimpleExpansion" || !node.operation) return "asks";
    scope.variables.delete(name);
    return this.#branch(scope, (branch) => this.#children(node, branch));
  }
}

export function followShell(command: string, cwd: string | undefined): ShellStep[] {
  const follower = new Follower();
  try {
    follower.follow(command, new Scope(cwd));
  } catch (error) {
    // Too much work, or nested too deep for the stack. The steps so far still stand.
    if (!(error instanceof RangeError)) throw error;
  }
  return follower.steps;
}
