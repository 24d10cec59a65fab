// Predicts why the real tool will refuse a call that the guard allows, so that a dry run can say so and a suggested
// call is never one that fails. It never blocks a call, because the real tool will refuse the call by itself.

import fs from "node:fs";
import path from "node:path";
import { stringsAt, valueAt } from "../base/json/value.ts";
import { quote, showName } from "../base/text/message.ts";
import { didYouMean, nearMiss } from "../base/text/words.ts";
import { FILES_CHANGED } from "../forge/defaults.ts";
import { ENTITIES, type Entity, hasStatus, needsNoSprint, recordFile, staysInFolder } from "../forge/entities.ts";
import { storeThatEmitReads } from "../forge/project.ts";
import { fieldName, realToolRefuses, recordViolations } from "../schema/explain.ts";
import { isMissingOrUnreadable } from "../store/source.ts";
import type { Call } from "./call.ts";
import { type Change, subjectOf, UNKNOWN } from "./change.ts";
import { consentName, needsConsentToForce } from "./operator-advice.ts";
import type { ProjectView } from "./project-view.ts";
import { updatedField } from "./rules/transition.ts";
import { allVerbs, READING_VERBS, summaryFileOf } from "./verbs.ts";

/** emit refuses an event whose sprint it cannot find, and it may look in another store than the project's. */
function unknownSprint({ name, args: { sprintId }, argv }: Call, { project, store }: ProjectView): string | undefined {
  if (name !== "emit" || !staysInFolder(sprintId)) return undefined;
  if (needsNoSprint(sprintId) || argv.includes("--allow-synthetic")) return undefined;
  const file = recordFile("sprint", sprintId);
  const searched = storeThatEmitReads(project);
  if (searched === project.store) {
    if (store.read(file).state !== "missing") return undefined;
    return `sprint ${showName(sprintId)} does not exist, so store-cli will refuse this call.${didYouMean(nearMiss(sprintId, store.ids("sprint")))}`;
  }
  if (fs.existsSync(`${searched}/${file}`)) return undefined;
  const remedy = project.cwd === project.base ? "add --allow-synthetic" : "run it in the project's root";
  return `emit looks for its sprint only in ${searched}, so store-cli will refuse this call: ${remedy}.`;
}

function badSummaryFile(call: Call, change: Change, { project, inputs }: ProjectView): string | undefined {
  if (call.verb.optional !== "file" || !change.before.record) return undefined;
  const name = summaryFileOf(call, change) ?? "";
  const file = path.resolve(project.cwd, name);
  const mayExist = name.includes(UNKNOWN) || inputs.has(file) || (name !== "" && fs.existsSync(file));
  if (!mayExist) {
    return `the summary file ${showName(name)} does not exist, so store-cli will refuse this call.`;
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
  return lack && `${subjectOf(change)} ${lack}, so store-cli will refuse this call.`;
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

function refusalOfChange(call: Call, change: Change, view: ProjectView): string | undefined {
  return (
    missingPart(change, view) ??
    badSummaryFile(call, change, view) ??
    refusedMove(call, change, view) ??
    refusedField(change, view)
  );
}

export function forcesWithoutConsent({ name, argv, hasConsent }: Call): boolean {
  return needsConsentToForce(name) && argv.includes("--force") && !hasConsent;
}

export function refusalOfWrite(call: Call, change: Change | undefined, view: ProjectView): string | undefined {
  if (call.directFile) return undefined;
  const refusedFlag = call.verb.refusedFlags?.find((flag) => call.argv.includes(flag));
  if (refusedFlag) return `store-cli refuses ${refusedFlag}.`;
  return (
    (change && refusalOfChange(call, change, view)) ??
    unknownSprint(call, view) ??
    (forcesWithoutConsent(call) ? `store-cli refuses --force without ${consentName(view.sources)}.` : undefined)
  );
}

/** Why the real tool will refuse a call that only reads, or whose verb the guard does not know. */
export function refusalOfReading([verb = "", ...args]: readonly string[], { store }: ProjectView): string | undefined {
  if (!allVerbs().includes(verb)) {
    if (verb.startsWith("-")) return undefined;
    return `${quote(verb)} is not a verb that the guard knows, so store-cli will probably refuse it.${didYouMean(nearMiss(verb, allVerbs()))}`;
  }
  const { params = [], entity = args[params.indexOf("entity")] } = READING_VERBS[verb] ?? {};
  if (params.some((_, at) => !args[at]) || (entity && !ENTITIES.includes(entity as Entity))) {
    return `${verb} needs ${params.map((param) => `<${param}>`).join(" ")}, with one of Forge's entities, so store-cli will refuse this call.`;
  }
  const id = args[params.indexOf("id")];
  const isMissing = hasStatus(entity) && staysInFolder(id) && store.read(recordFile(entity, id)).state === "missing";
  return isMissing ? `${entity} ${showName(id)} is missing, so store-cli will refuse this call.` : undefined;
}
