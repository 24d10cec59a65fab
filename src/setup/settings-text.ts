// Edits the text of an agent's settings, leaving every other setting, comment and space as it is.

import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type { HookEntry } from "../agents/agent.ts";
import { isSameValue, stringAt } from "../base/json/value.ts";
import { parseShell } from "../base/text/parse-shell.ts";

const NODE_OPTIONS = ["env", "NODE_OPTIONS"];

/** The command of a hook that runs the guard, whichever version or person wrote it. */
export function guardCommandIn(hook: unknown): string | undefined {
  const command = stringAt(hook, ["command"]) ?? stringAt(hook, ["bash"]);
  return command && /(^|[\s/])store-guard['"]? (hook( --agent \w+)?|env >>\S*CLAUDE_ENV_FILE\S*)\s*$/.test(command)
    ? command
    : undefined;
}

/** A command that also does something else is its user's, and is never replaced or removed. */
function isWhollyGuards(hook: unknown, entry: HookEntry): boolean {
  if (entry.hooks.some((own) => own.command === stringAt(hook, ["command"]))) return true;
  const [statement, ...others] = parseShell(guardCommandIn(hook) ?? "")?.commands ?? [];
  const command = others.length === 0 ? statement?.command : undefined;
  if (command?.type !== "AndOr") return command?.type === "Command";
  const [first] = command.commands;
  return command.operators.join() === "||" && first?.type === "Command" && first.name?.value === "test";
}

/** Throws a SyntaxError that says what is wrong. */
function treeOf(text: string, event: string): Node {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error)
    throw new SyntaxError(
      `${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split("\n").length}`,
    );
  if (tree?.type !== "object") throw new SyntaxError("it is not a JSON object");
  for (const place of [["hooks"], ["hooks", event], ["env"], NODE_OPTIONS]) {
    const siblings = findNodeAtLocation(tree, place)?.parent?.parent?.children ?? [];
    if (siblings.filter(({ children }) => children?.[0]?.value === place.at(-1)).length > 1)
      throw new SyntaxError(
        `the key "${place.join(".")}" appears twice, and the agent reads only the last, so join the two`,
      );
  }
  const [hooks, list] = [["hooks"], ["hooks", event]].map((place) => findNodeAtLocation(tree, place)?.type);
  if ((hooks ?? "object") !== "object") throw new SyntaxError("hooks is not an object");
  if ((list ?? "array") !== "array") throw new SyntaxError(`hooks.${event} is not an array`);
  return tree;
}

function guardHooks(tree: Node, event: string, entry: HookEntry): Node[] {
  const groups = findNodeAtLocation(tree, ["hooks", event])?.children ?? [];
  const hooks = groups.flatMap(
    (group) => (group.type === "object" && findNodeAtLocation(group, ["hooks"])?.children) || [],
  );
  return hooks.filter((hook) => isWhollyGuards(getNodeValue(hook), entry));
}

const endOf = ({ offset, length }: Node): number => offset + length;

function cutOut(text: string, start: number, end: number): string {
  return text.slice(0, start) + text.slice(end);
}

function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Where the space before a position starts, unless that space ends a line comment. */
function spaceBefore(text: string, position: number): number {
  const start = text.slice(0, position).trimEnd().length;
  const endsComment = text.slice(text.lastIndexOf("\n", start - 1) + 1, start).includes("//");
  return endsComment && !/^[ \t]*,?[ \t]*\r?\n/.test(text.slice(position)) ? position : start;
}

/** jsonc-parser's own edits reflow the neighbouring lines and drop comments beside a removed item, hence these two. */
function withoutNode(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const own = commaAfter(text, node);
  const comma = own ?? commaAfter(text, siblings[siblings.indexOf(node) - 1]);
  const bare = cutOut(own === undefined ? text : cutOut(text, own, own + 1), node.offset, endOf(node));
  const tidy = cutOut(bare, spaceBefore(bare, node.offset), node.offset);
  return own === undefined && comma !== undefined ? cutOut(tidy, comma, comma + 1) : tidy;
}

function withChild(text: string, parent: Node, key: string | undefined, value: unknown): string {
  const [newline, unit] = [text.includes("\r\n") ? "\r\n" : "\n", /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "];
  const outer = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", parent.offset) + 1))?.[0] ?? "";
  const json = `\n${key === undefined ? "" : `"${key}": `}${JSON.stringify(value, null, unit)}`;
  const child = json.replaceAll("\n", newline + outer + unit);
  const last = parent.children?.at(-1);
  const end = text.slice(0, endOf(parent) - 1).trimEnd().length;
  const hasTrailingComma = commaAfter(text, last) !== undefined;
  const closing = !last && end === endOf(parent) - 1 ? newline + outer : "";
  const added = text.slice(0, end) + child + (hasTrailingComma ? "," : "") + closing + text.slice(end);
  return last && !hasTrailingComma ? `${added.slice(0, endOf(last))},${added.slice(endOf(last))}` : added;
}

/** The outermost node that holds nothing but this hook: its group, its event or all of "hooks". */
function removable(hook: Node, text: string): Node {
  const holdsOnly = (container: Node | undefined, child: Node): boolean =>
    container?.children?.length === 1 &&
    /^.[\s,]*.$/.test(
      cutOut(text, child.offset, endOf(child)).slice(container.offset, endOf(container) - child.length),
    );
  let node = hook;
  // A hook is an item of its group's "hooks" array, three nodes below the group. Each later container is two nodes up.
  for (let up = hook.parent?.parent?.parent; up && holdsOnly(node.parent, node); up = node.parent?.parent) node = up;
  return node;
}

export function withoutGuardHooks(text: string, event: string, entry: HookEntry): string {
  const [hook] = guardHooks(treeOf(text, event), event, entry);
  return hook ? withoutGuardHooks(withoutNode(text, removable(hook, text)), event, entry) : text;
}

export function withGuardHook(text: string, event: string, entry: HookEntry): string {
  const present = guardHooks(treeOf(text, event), event, entry).map((hook) => hook.parent?.parent?.parent);
  const [group] = present;
  if (group && present.length === 1 && isSameValue(JSON.parse(JSON.stringify(getNodeValue(group))), entry)) return text;
  const cleared = withoutGuardHooks(text, event, entry);
  const tree = treeOf(cleared, event);
  const [hooks, list] = [["hooks"], ["hooks", event]].map((place) => findNodeAtLocation(tree, place));
  if (list) return withChild(cleared, list, undefined, entry);
  return hooks ? withChild(cleared, hooks, event, [entry]) : withChild(cleared, tree, "hooks", { [event]: [entry] });
}

/** `change` gets the value of env.NODE_OPTIONS, and gives the new one. An empty one is removed. */
export function withNodeOptions(text: string, change: (options: string) => string): string {
  const tree = treeOf(text, "");
  const [env, node] = [["env"], NODE_OPTIONS].map((place) => findNodeAtLocation(tree, place));
  if ((env && env.type !== "object") || (node && node.type !== "string"))
    throw new SyntaxError("env.NODE_OPTIONS is not text");
  const value = change(node?.value ?? "");
  if (value === (node?.value ?? "")) return text;
  if (!node?.parent)
    return env ? withChild(text, env, "NODE_OPTIONS", value) : withChild(text, tree, "env", { NODE_OPTIONS: value });
  if (value) return text.slice(0, node.offset) + JSON.stringify(value) + text.slice(endOf(node));
  const isAlone =
    env?.children?.length === 1 &&
    !/\/[/*]/.test(cutOut(text, node.offset, endOf(node)).slice(env.offset, endOf(env) - node.length));
  return withoutNode(text, (isAlone && env.parent) || node.parent);
}
