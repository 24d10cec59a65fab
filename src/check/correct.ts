// Looks for a call that lands in place of a blocked one. It applies the findings' corrections and asks the rules again.

import { patched } from "../base/json/patch.ts";
import { objectAt, valueAt } from "../base/json/value.ts";
import { showName } from "../base/text/escape.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { SOME_TIME } from "../forge/defaults.ts";
import { isTracked } from "../forge/entities.ts";
import { type Call, indexOf, patchedCall } from "./call/call.ts";
import { readCall } from "./call/read-call.ts";
import { type Change, UNKNOWN } from "./change.ts";
import { isBlocked, type Judgement, judgeCall, type Problem } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import { subjectOf } from "./rules/rule.ts";
import { forcesWithoutConsent, refusalOfWrite } from "./tool-refusal.ts";

const MOST_ROUNDS = 16;
/** A longer call is no help on one line. */
const LONGEST_CALL = 16_384;

export interface Correction {
  /** The caller's own call, corrected. */
  fix?: readonly string[];
  /** A call that lacks what cannot be stored, with `<field>` for each value that only the caller knows. */
  example?: readonly string[];
  /** What would still be wrong after the corrections that the guard can make. */
  laterReasons?: string[];
}

function spelt(
  call: Call,
  change: Change | undefined,
  { fix, fixCall, needsWholeRecord }: Problem,
): readonly string[] | undefined {
  if (!fix || !change?.after) return fixCall?.();
  if (!needsWholeRecord) return patchedCall(call, change, fix);
  return ["write", change.kind, JSON.stringify(patched(change.after, fix)), ...call.trailing.map(({ word }) => word)];
}

function withFirstFix(call: Call, { blocks, change }: Judgement): readonly string[] | undefined {
  // A misspelt field is renamed before the stored record fills the gap that it left.
  const laysOver = ({ fix }: Problem): number => (fix?.[0]?.base ? 1 : 0);
  for (const problem of blocks.toSorted((a, b) => laysOver(a) - laysOver(b))) {
    const argv = spelt(call, change, problem);
    if (argv) return argv;
  }
  return undefined;
}

function withExamples(call: Call, { blocks, change }: Judgement): readonly string[] | undefined {
  const patch = blocks.flatMap(({ example = [] }) => example);
  // Items leave a list from its end, so that the indexes of the others hold.
  const ordered = [...patch.filter(({ value }) => value), ...patch.filter(({ value }) => !value).reverse()];
  const byWords = blocks.find(({ exampleCall }) => exampleCall)?.exampleCall?.();
  return byWords ?? (change && patchedCall(call, change, call.payload ? ordered : patch.slice(0, 1)));
}

/** A payload's placeholder has no quotes where its value must not have any. */
function withPlaceholders(call: Call, change: Change | undefined, view: ProjectView): string[] {
  const fields = objectAt(change && view.schema(change.kind)?.json, ["properties"]);
  const isText = (field: string): boolean => [valueAt(fields, [field, "type"]) ?? "string"].flat().includes("string");
  const named = (field: string, value: unknown): unknown =>
    value !== UNKNOWN ? value : isText(field) ? `<${field}>` : `${UNKNOWN}${field}`;
  const payload = JSON.stringify(call.payload?.record ?? {}, named).replace(/"\\u0000unknown\\u0000(\w+)"/g, "<$1>");
  return call.argv.map((word, at) => {
    if (call.payload?.record && at === indexOf(call, "json")) return payload;
    const param = call.verb.params[at - 1] ?? call.argv[at - 1]?.replace(/^--/, "");
    return word === UNKNOWN ? `<${param === "value" ? call.args.field : param}>` : word;
  });
}

/** A correction may copy from a record that is only assumed, and with it a stand-in for the tool's clock. */
function isShowable(argv: readonly string[]): boolean {
  const text = argv.join(" ");
  return text.length <= LONGEST_CALL && !text.includes(SOME_TIME);
}

/** Says so where an example would ask for a new status, and the record can take none. */
function deadEnd(change: Change | undefined, view: ProjectView): string | undefined {
  const from = change?.before.record?.status;
  if (!change || !isTracked(change.kind) || typeof from !== "string" || change.after?.status !== UNKNOWN)
    return undefined;
  const machine = view.machine(change.kind);
  if (!machine || machine.next(from).length > 0 || (change.action === "replace" && !machine.states.includes(from)))
    return undefined;
  const way = machine.states.includes(from)
    ? "Leave its status as it is."
    : `Only this replaces it: ${shellLine(["store-guard", "set", change.kind, String(change.id?.value), "status=<value>"])}`;
  return `No move leads on from ${showName(from)} for ${subjectOf(change)}. ${way}`;
}

export function correct(first: Call, original: Judgement, view: ProjectView): Correction & Partial<Judgement> {
  if (first.argv.includes(UNKNOWN) || !isShowable(first.argv)) return {};
  let [call, judgement, isExample] = [first, original, false];
  for (let round = 0; round < MOST_ROUNDS && isBlocked(judgement); round += 1) {
    const fixed = withFirstFix(call, judgement);
    const next = fixed ?? withExamples(call, judgement);
    if (!next || !isShowable(next)) break;
    isExample ||= !fixed;
    const corrected = readCall(
      forcesWithoutConsent(call) ? next.filter((word) => word !== "--force") : next,
      first.hasConsent,
    );
    if (!corrected) return { fix: next };
    call = { ...corrected, isFromSet: first.isFromSet, directFile: first.directFile };
    judgement = judgeCall(call, view);
  }
  if (judgement === original) return {};
  const caution = deadEnd(judgement.change, view);
  if (caution) return { blocks: original.blocks.map((block) => ({ ...block, caution })) };
  const refusal = isBlocked(judgement) ? undefined : refusalOfWrite(call, judgement.change, view);
  // Whether a change to a stored record lands depends on that record.
  const lacksRecord = judgement.change?.action === "amend" && !judgement.change.file;
  if (!isBlocked(judgement) && !refusal && !lacksRecord)
    return isExample ? { example: withPlaceholders(call, judgement.change, view) } : { fix: call.argv };
  const told = new Set(original.blocks.map(({ reason }) => reason));
  const reasons = refusal ? [refusal] : judgement.blocks.map(({ reason }) => reason);
  return { laterReasons: reasons.filter((reason) => !told.has(reason) && !reason.includes("\\u0000unknown")) };
}
