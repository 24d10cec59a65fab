import { Failure } from "../base/failure.ts";
import { showName } from "../base/text/escape.ts";
import { columns } from "../base/text/layout.ts";
import { listed } from "../base/text/phrases.ts";
import { oneOf } from "../base/text/words.ts";
import { TRACKED_ENTITIES } from "../forge/entities.ts";
import { type Invocation, machineOf, openProject, printJson, printLines } from "./command.ts";

type Moves = [from: string, to: string[]][];

function asTable(moves: Moves): string[] {
  return columns([
    ["STATUS", "LEGAL NEXT STATES"],
    ...moves.map(([from, to]) => [showName(from), listed(to.map(showName)) || "(final)"]),
  ]);
}

function asMermaid(moves: Moves): string[] {
  // Mermaid's ids take no hyphen, so a state's name goes in its label.
  const id = (state: string): string =>
    state.replace(/[^a-zA-Z\d]/gu, (sign) => (sign === "-" ? "_" : `_${sign.codePointAt(0)}`));
  const label = (state: string): string => state.replace(/[^\w -]/gu, (sign) => `#${sign.codePointAt(0)};`);
  const lines = [
    ...moves.flatMap(([state]) => (id(state) === state ? [] : `state "${label(state)}" as ${id(state)}`)),
    ...moves.slice(0, 1).map(([first]) => `[*] --> ${id(first)}`),
    ...moves.flatMap(([from, to]) => (to.length > 0 ? to.map(id) : ["[*]"]).map((end) => `${id(from)} --> ${end}`)),
  ];
  return ["stateDiagram-v2", ...lines.map((line) => `  ${line}`)];
}

export function states({ words: [name], switches }: Invocation): number {
  const entity = oneOf("entity", name, TRACKED_ENTITIES);
  if (switches.has("json") && switches.has("mermaid")) throw new Failure("choose one of --json and --mermaid.");
  const machine = machineOf(openProject().view, entity);
  const moves: Moves = machine.states.map((from) => [from, machine.next(from)]);
  if (switches.has("json")) printJson({ entity, states: Object.fromEntries(moves) });
  else printLines(switches.has("mermaid") ? asMermaid(moves) : asTable(moves));
  return 0;
}
