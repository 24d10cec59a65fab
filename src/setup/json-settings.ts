// Edits the guard's hook and NODE_OPTIONS in an agent's JSON settings, and leaves every other setting, comment and
// space as it is. The settings list "groups" of hooks for each event:
//
// { "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "..." }] }] } }
//
// jsonc-parser has edits of its own, but its `modify` reflows the neighbouring lines and drops comments beside a
// removed item. So this file starts with functions that add and remove one node. This command shows a comment being lost:
//
//   node -p 'j = require("jsonc-parser"); t = `{"a":1, /* b */ "b":2}`; j.applyEdits(t, j.modify(t, ["a"], undefined, {}))'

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
import { isSameValue, stringAt } from "../base/json.ts";
import { parseShell } from "../base/parse-shell.ts";

/** The rest of a line that holds nothing more than a comma. */
const EMPTY_REST_OF_LINE = /^[ \t]*,?[ \t]*\r?\n/;

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function cutOut(text: string, start: number, end: number): string {
  return text.slice(0, start) + text.slice(end);
}

/** The text of a container, less the text of one node inside it. */
function textAround(text: string, container: Node, inner: Node): string {
  return text.slice(container.offset, inner.offset) + text.slice(endOf(inner), endOf(container));
}

/** The offset of the comma that follows a node, if one does. */
function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/**
 * Removes the white space before a position. It stays if it ends a line comment and more text follows on the position's
 * line, because that text would become part of the comment.
 */
function withoutSpaceBefore(text: string, position: number): string {
  const start = text.slice(0, position).trimEnd().length;
  const endsComment = text.slice(text.lastIndexOf("\n", start - 1) + 1, start).includes("//");
  if (endsComment && !EMPTY_REST_OF_LINE.test(text.slice(position))) return text;
  return cutOut(text, start, position);
}

/** Removes an item or a property with one comma: its own, or else that of the sibling before it. */
function withoutNode(text: string, node: Node): string {
  const cutNode = (from: string): string => withoutSpaceBefore(cutOut(from, node.offset, endOf(node)), node.offset);
  // The later piece of text is always cut first, so that the offset of the earlier one stays right.
  const ownComma = commaAfter(text, node);
  if (ownComma !== undefined) return cutNode(cutOut(text, ownComma, ownComma + 1));
  const siblings = node.parent?.children ?? [];
  const earlierComma = commaAfter(text, siblings[siblings.indexOf(node) - 1]);
  return earlierComma === undefined ? cutNode(text) : cutOut(cutNode(text), earlierComma, earlierComma + 1);
}

/** Appends a property to an object, or without a `key` an item to an array, in the file's own layout. */
function withChild(text: string, parent: Node, key: string | undefined, value: unknown): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const indentUnit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const parentIndent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", parent.offset) + 1))?.[0] ?? "";
  const label = key === undefined ? "" : `"${key}": `;
  const json = `\n${label}${JSON.stringify(value, null, indentUnit)}`;
  const child = json.replaceAll("\n", newline + parentIndent + indentUnit);

  const last = parent.children?.at(-1);
  const closingBracket = endOf(parent) - 1;
  const at = text.slice(0, closingBracket).trimEnd().length;
  const hasTrailingComma = commaAfter(text, last) !== undefined;
  // In `{}` or `[]`, the closing bracket needs a line of its own.
  const closing = !last && at === closingBracket ? newline + parentIndent : "";
  const added = text.slice(0, at) + child + (hasTrailingComma ? "," : "") + closing + text.slice(at);
  if (!last || hasTrailingComma) return added;
  return `${added.slice(0, endOf(last))},${added.slice(endOf(last))}`;
}

const NODE_OPTIONS = ["env", "NODE_OPTIONS"];

/** A command that ends in `store-guard hook`, or in the start hook's `store-guard env >>"$CLAUDE_ENV_FILE"`. */
const RUNS_GUARD = /(^|[\s/])store-guard['"]? (hook( --agent \w+)?|env >>\S*CLAUDE_ENV_FILE\S*)\s*$/;
/** A pair of brackets with nothing between them but spaces and commas. */
const EMPTY_BRACKETS = /^.[\s,]*.$/;
const START_OF_COMMENT = /\/[/*]/;

/** The command of a hook that runs the guard, whichever version or person wrote it. */
export function guardCommandIn(hook: unknown): string | undefined {
  const command = stringAt(hook, ["command"]) ?? stringAt(hook, ["bash"]);
  return command && RUNS_GUARD.test(command) ? command : undefined;
}

/**
 * Whether a hook does nothing but run the guard: it is setup's own, a single command, or `test ... || <command>`. A
 * hook that also does something else belongs to the user, and is never replaced or removed.
 */
function runsOnlyGuard(hook: unknown, entry: HookEntry): boolean {
  if (entry.hooks.some((own) => own.command === stringAt(hook, ["command"]))) return true;
  const [statement, ...others] = parseShell(guardCommandIn(hook) ?? "")?.commands ?? [];
  const command = others.length === 0 ? statement?.command : undefined;
  if (command?.type !== "AndOr") return command?.type === "Command";
  const [first] = command.commands;
  return command.operators.join() === "||" && first?.type === "Command" && first.name?.value === "test";
}

/** Throws a SyntaxError that says what is wrong, if the text is not settings that can safely be edited. */
function parseSettings(text: string, event: string): Node {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error)
    throw new SyntaxError(
      `${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split("\n").length}`,
    );
  if (tree?.type !== "object") throw new SyntaxError("it is not a JSON object");
  for (const place of [["hooks"], ["hooks", event], ["env"], NODE_OPTIONS]) {
    if (isKeyRepeated(tree, place))
      throw new SyntaxError(
        `the key "${place.join(".")}" appears twice, and the agent reads only the last, so join the two`,
      );
  }
  const hooks = findNodeAtLocation(tree, ["hooks"]);
  if (hooks && hooks.type !== "object") throw new SyntaxError("hooks is not an object");
  const groups = findNodeAtLocation(tree, ["hooks", event]);
  if (groups && groups.type !== "array") throw new SyntaxError(`hooks.${event} is not an array`);
  return tree;
}

/** In jsonc-parser's tree, a value's parent is its property, whose first child is the key. */
function isKeyRepeated(tree: Node, place: string[]): boolean {
  const properties = findNodeAtLocation(tree, place)?.parent?.parent?.children ?? [];
  return properties.filter(({ children }) => children?.[0]?.value === place.at(-1)).length > 1;
}

function guardHooks(tree: Node, event: string, entry: HookEntry): Node[] {
  const groups = findNodeAtLocation(tree, ["hooks", event])?.children ?? [];
  return groups
    .filter((group) => group.type === "object")
    .flatMap((group) => findNodeAtLocation(group, ["hooks"])?.children ?? [])
    .filter((hook) => runsOnlyGuard(getNodeValue(hook), entry));
}

/** Above a hook are the "hooks" array, the property that holds that array, and then the group. */
function groupOf(hook: Node): Node | undefined {
  return hook.parent?.parent?.parent;
}

/** Whether a node's array or object holds nothing else, not even a comment. */
function isOnlyChild(node: Node, text: string): boolean {
  const { parent } = node;
  return parent?.children?.length === 1 && EMPTY_BRACKETS.test(textAround(text, parent, node));
}

/** The outermost node that holds nothing but this hook: the hook, its group, its event's property or all of "hooks". */
function removable(hook: Node, text: string): Node {
  let node = hook;
  let outer = groupOf(hook);
  while (outer && isOnlyChild(node, text)) {
    node = outer;
    // From the group upwards, the next candidate is the property whose value contains the node.
    outer = node.parent?.parent;
  }
  return node;
}

export function withoutGuardHooks(text: string, event: string, entry: HookEntry): string {
  const [hook] = guardHooks(parseSettings(text, event), event, entry);
  return hook ? withoutGuardHooks(withoutNode(text, removable(hook, text)), event, entry) : text;
}

/** Makes `entry` the event's only group that runs the guard. */
export function withGuardHook(text: string, event: string, entry: HookEntry): string {
  const present = guardHooks(parseSettings(text, event), event, entry).map(groupOf);
  const [group] = present;
  // getNodeValue gives objects without a prototype, which a round trip through JSON makes into plain ones.
  if (group && present.length === 1 && isSameValue(JSON.parse(JSON.stringify(getNodeValue(group))), entry)) return text;
  const cleared = withoutGuardHooks(text, event, entry);
  const tree = parseSettings(cleared, event);
  const groups = findNodeAtLocation(tree, ["hooks", event]);
  if (groups) return withChild(cleared, groups, undefined, entry);
  const hooks = findNodeAtLocation(tree, ["hooks"]);
  if (hooks) return withChild(cleared, hooks, event, [entry]);
  return withChild(cleared, tree, "hooks", { [event]: [entry] });
}

/** `change` gets the value of env.NODE_OPTIONS, and gives the new one. If that is empty, the variable is removed. */
export function withNodeOptions(text: string, change: (options: string) => string): string {
  const tree = parseSettings(text, "");
  const env = findNodeAtLocation(tree, ["env"]);
  const node = findNodeAtLocation(tree, NODE_OPTIONS);
  if ((env && env.type !== "object") || (node && node.type !== "string"))
    throw new SyntaxError("env.NODE_OPTIONS is not text");
  const current = node?.value ?? "";
  const value = change(current);
  if (value === current) return text;
  if (!env) return withChild(text, tree, "env", { NODE_OPTIONS: value });
  if (!node?.parent) return withChild(text, env, "NODE_OPTIONS", value);
  if (value) return text.slice(0, node.offset) + JSON.stringify(value) + text.slice(endOf(node));
  const isAllOfEnv = env.children?.length === 1 && !START_OF_COMMENT.test(textAround(text, env, node));
  return withoutNode(text, isAllOfEnv && env.parent ? env.parent : node.parent);
}
