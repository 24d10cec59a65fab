// Gives the verdict on a call. The shim, the preload, the hook, `check` and `batch` all use it, so they always agree.
//
// The rules judge the call first. If they block it, one finding's correction is applied and the result is judged again,
// until no rule blocks. If they allow it, the real tool may still refuse it. That is predicted too, so that a dry run can
// say so and a suggested call is never one that fails. A batch or the hook may then assume that an allowed call has run,
// and judge the next call on its result. Nothing is written to the disk.

import fs from "node:fs";
import path from "node:path";
import { type JsonObject, patched, stringsAt, valueAt } from "../base/json.ts";
import { didYouMean, nearMiss, quote, shellLine, showName } from "../base/text.ts";
import {
  ENTITIES,
  type Entity,
  eventFolder,
  FILES_CHANGED,
  hasStatus,
  needsNoSprint,
  recordFile,
  SOME_TIME,
  staysInFolder,
} from "../forge/entities.ts";
import { storeThatEmitReads } from "../forge/project.ts";
import { fieldName, realToolRefuses, recordViolations } from "../schema/explain.ts";
import { isMissingOrUnreadable, MISSING, NOT_KNOWN, type Stored } from "../store/source.ts";
import type { StoreView } from "../store/view.ts";
import { patchedCall, positionOf, readCall } from "./call.ts";
import { type Change, subjectOf, UNKNOWN } from "./change.ts";
import { consentName, needsConsentToForce } from "./consent.ts";
import { type CallJudging, isBlocked, type Judgement, judgeCall, type Problem } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import { updatedField } from "./rules/transition.ts";
import { allVerbs, type Call, READING_VERBS, summaryFileOf } from "./verbs.ts";

export interface Verdict extends Judgement, Correction {
  call: Call;
  /** The call is an update-status whose record is missing or unreadable, so its move could not be checked. */
  lookupFailed: boolean;
}

/** Judges a call and, if it is blocked, looks for a corrected one. */
export function decide(call: Call, view: ProjectView, { isProjectKnown = true }: CallJudging = {}): Verdict {
  const judgement = judgeCall(call, view, { isProjectKnown });
  const { change } = judgement;
  const lookupFailed =
    change !== undefined && updatedField(change) !== undefined && isMissingOrUnreadable(change.before);
  const correction = isBlocked(judgement) && isProjectKnown ? correct(call, judgement, view) : {};
  return { ...judgement, call, lookupFailed, ...correction };
}

/** Why the real tool will refuse a call that the guard allows. `verdict` is undefined for a call that only reads. */
export function toolRefusal(
  argv: readonly string[],
  verdict: Verdict | undefined,
  view: ProjectView,
): string | undefined {
  return verdict ? refusalOfWrite(verdict.call, verdict.change, view) : refusalOfReading(argv, view);
}

/** The most corrections that are applied to one call. */
const MOST_ROUNDS = 16;
/** In characters. A longer call is too long to read or copy, so it is not suggested. */
const LONGEST_CALL = 16_384;

export interface Correction {
  /** The caller's own call, corrected. */
  fix?: readonly string[];
  /**
   * A call to complete by hand. It leaves out what cannot be stored, and has `<field>` where the caller must choose.
   */
  example?: readonly string[];
  /** What would still be wrong after the corrections that the guard can make. */
  laterReasons?: string[];
}

/**
 * The arguments of the call with one finding's fix applied. Undefined if the finding has no fix that they can express.
 */
function callWithFix(
  call: Call,
  change: Change | undefined,
  { fix, fixCall, needsWholeRecord }: Problem,
): readonly string[] | undefined {
  if (!fix || !change?.after) return fixCall?.();
  if (!needsWholeRecord) return patchedCall(call, change, fix);
  return ["write", change.kind, JSON.stringify(patched(change.after, fix)), ...call.trailing.map(({ word }) => word)];
}

function withFirstFix(call: Call, { blocks, change }: Judgement): readonly string[] | undefined {
  // A fix that copies the missing fields from the stored record comes last. Otherwise, for a payload that has "titel"
  // instead of "title", it would copy the old title, and the misspelt field could then not be renamed.
  const rank = ({ fix }: Problem): number => (fix?.[0]?.base ? 1 : 0);
  for (const problem of blocks.toSorted((a, b) => rank(a) - rank(b))) {
    const argv = callWithFix(call, change, problem);
    if (argv) return argv;
  }
  return undefined;
}

/** The arguments with the findings' examples applied, for when no finding has a fix. */
function withExamples(call: Call, { blocks, change }: Judgement): readonly string[] | undefined {
  const exampleCall = blocks.find((problem) => problem.exampleCall)?.exampleCall;
  if (exampleCall) return exampleCall();
  if (!change) return undefined;
  const edits = blocks.flatMap(({ example = [] }) => example);
  // Plain arguments can express only one edit at a time.
  if (!call.payload) return patchedCall(call, change, edits.slice(0, 1));
  const settings = edits.filter(({ value }) => value);
  // Removals go in reverse, so that removing one item of a list does not shift the indexes of the others.
  const removals = edits.filter(({ value }) => !value).reverse();
  return patchedCall(call, change, [...settings, ...removals]);
}

/** UNKNOWN followed by a field's name, as JSON.stringify writes it, with its quotes. */
const QUOTED_MARKER = /"\\u0000unknown\\u0000(\w+)"/g;

/** The payload with `"<title>"` for an unknown text, and `<count>`, without quotes, for a value of another type. */
function payloadWithPlaceholders(record: JsonObject, schema: JsonObject | undefined): string {
  const withMarker = (field: string, value: unknown): unknown => {
    if (value !== UNKNOWN) return value;
    const type = valueAt(schema, ["properties", field, "type"]) ?? "string";
    const isText = Array.isArray(type) ? type.includes("string") : type === "string";
    return isText ? `<${field}>` : `${UNKNOWN}${field}`;
  };
  return JSON.stringify(record, withMarker).replace(QUOTED_MARKER, "<$1>");
}

/** The call's arguments, with a placeholder such as `<id>` for each UNKNOWN. */
function withPlaceholders(call: Call, change: Change | undefined, view: ProjectView): string[] {
  const record = call.payload?.record;
  return call.argv.map((word, at) => {
    if (record && at === positionOf(call, "json"))
      return payloadWithPlaceholders(record, change && view.schema(change.kind)?.json);
    if (word !== UNKNOWN) return word;
    // An option's value is named after the flag before it.
    const param = call.verb.params[at - 1] ?? call.argv[at - 1]?.replace(/^--/, "");
    return `<${param === "value" ? call.args.field : param}>`;
  });
}

/**
 * Whether a call can be suggested. In a batch, a fix may copy from a record that an earlier line has yet to write. Such
 * a record holds SOME_TIME where the real tool will put the time, and that must not be shown as a value.
 */
function isShowable(argv: readonly string[]): boolean {
  const text = argv.join(" ");
  return text.length <= LONGEST_CALL && !text.includes(SOME_TIME);
}

/** The caution to show instead of an example that asks for a new status, if the record's status has no next one. */
function deadEndCaution(change: Change | undefined, view: ProjectView): string | undefined {
  if (!change || !hasStatus(change.kind) || change.after?.status !== UNKNOWN) return undefined;
  const from = change.before.record?.status;
  if (typeof from !== "string") return undefined;
  const machine = view.machine(change.kind);
  if (!machine || machine.next(from).length > 0) return undefined;
  const isKnownStatus = machine.states.includes(from);
  // A write of the whole record may replace a status that Forge does not have, so its example is of use.
  if (change.action === "replace" && !isKnownStatus) return undefined;
  const advice = isKnownStatus
    ? "Leave its status as it is."
    : `Only this replaces it: ${shellLine(["store-guard", "set", change.kind, String(change.id?.value), "status=<value>"])}`;
  return `No move leads on from ${showName(from)} for ${subjectOf(change)}. ${advice}`;
}

/**
 * Returns what to add to the verdict on a blocked call: a fix, an example, or the reasons why there is neither. If the
 * record's status has no next one, it returns the original blocks instead, each with a caution that says so.
 */
function correct(first: Call, original: Judgement, view: ProjectView): Correction & Partial<Judgement> {
  if (first.argv.includes(UNKNOWN) || !isShowable(first.argv)) return {};
  let call = first;
  let judgement = original;
  let isExample = false;
  for (let round = 0; round < MOST_ROUNDS && isBlocked(judgement); round += 1) {
    const fixed = withFirstFix(call, judgement);
    const next = fixed ?? withExamples(call, judgement);
    if (!next || !isShowable(next)) break;
    isExample ||= !fixed;
    const argv = forcesWithoutConsent(call) ? next.filter((word) => word !== "--force") : next;
    const corrected = readCall(argv, { hasConsent: first.hasConsent });
    // A call that does not write, such as `store-cli --help`, needs no judging.
    if (!corrected) return { fix: next };
    call = { ...corrected, isFromSet: first.isFromSet, directFile: first.directFile };
    judgement = judgeCall(call, view);
  }
  // No finding had a correction.
  if (judgement === original) return {};

  const caution = deadEndCaution(judgement.change, view);
  if (caution) return { blocks: original.blocks.map((block) => ({ ...block, caution })) };
  const refusal = isBlocked(judgement) ? undefined : refusalOfWrite(call, judgement.change, view);
  // If the id is still a placeholder, the record to amend is not known, so the call cannot be said to work.
  const lacksRecord = judgement.change?.action === "amend" && !judgement.change.file;
  if (!isBlocked(judgement) && !refusal && !lacksRecord)
    return isExample ? { example: withPlaceholders(call, judgement.change, view) } : { fix: call.argv };

  // No call can be suggested, so the caller is told what else is wrong. Reasons that quote UNKNOWN are left out.
  const told = new Set(original.blocks.map(({ reason }) => reason));
  const reasons = refusal ? [refusal] : judgement.blocks.map(({ reason }) => reason);
  return { laterReasons: reasons.filter((reason) => !told.has(reason) && !reason.includes("\\u0000unknown")) };
}

interface Certainty {
  /** False if the call may not run, or may fail. The files that it would change then become unknown. */
  isCertain: boolean;
}

function assumeFileChanged(file: string, change: Change, store: StoreView, { isCertain }: Certainty): void {
  const { action, before, after, alsoRemoves, renamesTo } = change;
  // The real tool refuses to amend a record that is not there, so the store stays as it is.
  if (action === "amend" && !before.record && isCertain) return;
  const assume = (name: string, result: Stored): void => store.assume(name, isCertain ? result : NOT_KNOWN);
  assume(renamesTo ?? file, after ? { state: "found", record: after } : MISSING);
  if (alsoRemoves) assume(alsoRemoves, MISSING);
  if (renamesTo) assume(file, MISSING);
}

export function assumeRun({ call, change }: Verdict, store: StoreView, { isCertain }: Certainty): void {
  if (call.isDryRun) return;
  if (change?.action === "log") {
    // A progress log is not JSON, so a view always holds it as unreadable.
    if (change.file && isCertain)
      store.assume(change.file, { state: "unreadable", flaw: change.after ? undefined : "empty" });
    return;
  }
  const folder = change?.folder?.value;
  if (change?.action === "purge" && isCertain && staysInFolder(folder)) store.assumeEmptied(eventFolder(folder));
  else if (change?.file) assumeFileChanged(change.file, change, store, { isCertain });
  // It is not known which file the call changes, so every record becomes unknown.
  else store.forget();
}

const WILL_REFUSE = "so store-cli will refuse this call";

/** emit refuses an event whose sprint it cannot find, and it may look in another store than the project's. */
function unknownSprint({ name, args: { sprintId }, argv }: Call, { project, store }: ProjectView): string | undefined {
  if (name !== "emit" || !staysInFolder(sprintId)) return undefined;
  if (needsNoSprint(sprintId) || argv.includes("--allow-synthetic")) return undefined;
  const file = recordFile("sprint", sprintId);
  const searched = storeThatEmitReads(project);
  if (searched === project.store) {
    if (store.read(file).state !== "missing") return undefined;
    return `sprint ${showName(sprintId)} does not exist, ${WILL_REFUSE}.${didYouMean(nearMiss(sprintId, store.ids("sprint")))}`;
  }
  if (fs.existsSync(`${searched}/${file}`)) return undefined;
  const remedy = project.cwd === project.base ? "add --allow-synthetic" : "run it in the project's root";
  return `emit looks for its sprint only in ${searched}, ${WILL_REFUSE}: ${remedy}.`;
}

function badSummaryFile(call: Call, change: Change, { project, inputs }: ProjectView): string | undefined {
  if (call.verb.optional !== "file" || !change.before.record) return undefined;
  const name = summaryFileOf(call, change) ?? "";
  const file = path.resolve(project.cwd, name);
  const mayExist = name.includes(UNKNOWN) || inputs.has(file) || (name !== "" && fs.existsSync(file));
  if (!mayExist) {
    return `the summary file ${showName(name)} does not exist, ${WILL_REFUSE}.`;
  }
  const { mostItems, longestItem } = FILES_CHANGED;
  const files = stringsAt(change.input?.payload.record, ["files_changed"]);
  const fits = files.length <= mostItems && files.every(({ length }) => length <= longestItem);
  return fits
    ? undefined
    : `store-cli refuses a files_changed of over ${mostItems} entries, or with one over ${longestItem} characters.`;
}

/** A call that amends a record fails if the record, its sidecar or the field to set is not there. */
function missingPart(change: Change, { store }: ProjectView): string | undefined {
  const { action, before, alsoRemoves } = change;
  if (action !== "amend") return undefined;
  const field = updatedField(change);
  let lack: string | undefined;
  if (isMissingOrUnreadable(before)) lack = `is ${before.state}`;
  else if (alsoRemoves && isMissingOrUnreadable(store.read(alsoRemoves))) lack = "has no sidecar that can be read";
  else if (field && before.record && valueAt(before.record, [field]) === undefined)
    lack = `has no field ${showName(field)}`;
  return lack && `${subjectOf(change)} ${lack}, ${WILL_REFUSE}.`;
}

/** update-status refuses an illegal move, which the guard allows if the project has lowered the rule `transition`. */
function refusedMove(call: Call, change: Change, view: ProjectView): string | undefined {
  if (updatedField(change) !== "status" || call.isForced || !hasStatus(change.kind)) return undefined;
  const from = change.before.record?.status;
  const to = change.after?.status;
  if (typeof from !== "string" || typeof to !== "string" || to === UNKNOWN) return undefined;
  if (view.levels.transition === "block" || view.machine(change.kind)?.isLegal(from, to) !== false) return undefined;
  return `store-cli will refuse the move from ${showName(from)} to ${showName(to)}.`;
}

/**
 * The real tool refuses some schema violations that the guard allows. When it amends an event it validates the whole
 * record, while the guard judges only the fields that are set. And a project may have lowered the rule `schema`.
 */
function refusedField(change: Change, view: ProjectView): string | undefined {
  const { kind, action, before, after } = change;
  const mayBeInvalid = action === "amend" ? kind === "event" && before.record : view.levels.schema !== "block";
  const schema = mayBeInvalid ? view.schema(kind) : undefined;
  if (!schema || !after) return undefined;
  const refused = recordViolations(schema, after).find((one) => realToolRefuses(one) && one.error.data !== UNKNOWN);
  return refused && `store-cli will refuse ${subjectOf(change)} for its field ${fieldName(refused.path)}.`;
}

function forcesWithoutConsent({ name, argv, hasConsent }: Call): boolean {
  return needsConsentToForce(name) && argv.includes("--force") && !hasConsent;
}

export function refusalOfWrite(call: Call, change: Change | undefined, view: ProjectView): string | undefined {
  if (call.directFile) return undefined;
  const refusedFlag = call.verb.refusedFlags?.find((flag) => call.argv.includes(flag));
  if (refusedFlag) return `store-cli refuses ${refusedFlag}.`;
  return (
    (change &&
      (missingPart(change, view) ??
        badSummaryFile(call, change, view) ??
        refusedMove(call, change, view) ??
        refusedField(change, view))) ??
    unknownSprint(call, view) ??
    (forcesWithoutConsent(call) ? `store-cli refuses --force without ${consentName(view.sources)}.` : undefined)
  );
}

/** Why the real tool will refuse a call that only reads, or whose verb the guard does not know. */
function refusalOfReading([verb = "", ...args]: readonly string[], { store }: ProjectView): string | undefined {
  if (!allVerbs().includes(verb)) {
    if (verb.startsWith("-")) return undefined;
    return `${quote(verb)} is not a verb that the guard knows, so store-cli will probably refuse it.${didYouMean(nearMiss(verb, allVerbs()))}`;
  }
  const { params = [], entity = args[params.indexOf("entity")] } = READING_VERBS[verb] ?? {};
  if (params.some((_, at) => !args[at]) || (entity && !ENTITIES.includes(entity as Entity))) {
    return `${verb} needs ${params.map((param) => `<${param}>`).join(" ")}, with one of Forge's entities, ${WILL_REFUSE}.`;
  }
  const id = args[params.indexOf("id")];
  const isMissing = hasStatus(entity) && staysInFolder(id) && store.read(recordFile(entity, id)).state === "missing";
  return isMissing ? `${entity} ${showName(id)} is missing, ${WILL_REFUSE}.` : undefined;
}
