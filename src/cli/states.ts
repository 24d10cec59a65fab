// The states command: it shows an entity's statuses and the legal moves between them.

import { Failure } from "../base/output.ts";
import { columns } from "../base/text/layout.ts";
import { listed, showName } from "../base/text/message.ts";
import { oneOf } from "../base/text/words.ts";
import { ENTITIES_WITH_STATUS } from "../forge/entities.ts";
import { type Invocation, machineOf, openProject, printJson, printLines } from "./command.ts";

type Moves = [from: string, to: readonly string[]][];

function asTable(moves: Moves): string[] {
  return columns([
    ["STATUS", "LEGAL NEXT STATES"],
    ...moves.map(([from, to]) => [showName(from), listed(to.map(showName)) || "(final)"]),
  ]);
}

/** Mermaid's ids take only letters, digits and underscores, so `plan-approved` becomes `plan_approved`. */
function mermaidId(state: string): string {
  return state.replace(/[^a-zA-Z\d]/gu, (sign) => (sign === "-" ? "_" : `_${sign.codePointAt(0)}`));
}

/** Any character that Mermaid might read as syntax is written as its code, such as `#34;`. */
function mermaidLabel(state: string): string {
  return state.replace(/[^\w -]/gu, (sign) => `#${sign.codePointAt(0)};`);
}

/** In Mermaid, `[*]` stands for both the start and the end. */
function asMermaid(moves: Moves): string[] {
  const names = moves.map(([state]) => state);
  const lines = names
    .filter((state) => mermaidId(state) !== state)
    .map((state) => `state "${mermaidLabel(state)}" as ${mermaidId(state)}`);
  if (names[0] !== undefined) lines.push(`[*] --> ${mermaidId(names[0])}`);
  for (const [from, to] of moves) {
    const ends = to.length > 0 ? to.map(mermaidId) : ["[*]"];
    lines.push(...ends.map((end) => `${mermaidId(from)} --> ${end}`));
  }
  return ["stateDiagram-v2", ...lines.map((line) => `  ${line}`)];
}

export function states({ words: [name], switches }: Invocation): number {
  const entity = oneOf("entity", name, ENTITIES_WITH_STATUS);
  if (switches.has("json") && switches.has("mermaid")) throw new Failure("choose one of --json and --mermaid.");
  const machine = machineOf(openProject().view, entity);
  const moves: Moves = machine.states.map((from) => [from, machine.next(from)]);
  if (switches.has("json")) printJson({ entity, states: Object.fromEntries(moves) });
  else printLines(switches.has("mermaid") ? asMermaid(moves) : asTable(moves));
  return 0;
}
