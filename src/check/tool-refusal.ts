// Why the real tool will refuse a call that the guard allows. The tool has the last word, so this never blocks.

import fs from "node:fs";
import path from "node:path";
import { stringsAt, valueAt } from "../base/json/value.ts";
import { quote, showName } from "../base/text/escape.ts";
import { didYouMean, nearMiss } from "../base/text/near-miss.ts";
import { FILES_CHANGED } from "../forge/allowances.ts";
import { ENTITIES, type Entity, isTracked, needsNoSprint, recordFile, staysInFolder } from "../forge/entities.ts";
import { CONSENT, needsConsentToForce } from "../forge/force.ts";
import { storeThatEmitReads } from "../forge/project.ts";
import { fieldName } from "../schema/explain.ts";
import { realToolRefuses, recordViolations } from "../schema/violations.ts";
import { isMissingOrUnreadable } from "../store/source.ts";
import type { Call } from "./call/call.ts";
import { summaryFileOf } from "./call/effects.ts";
import { allVerbs, READING_VERBS } from "./call/verbs.ts";
import { type Change, UNKNOWN } from "./change.ts";
import type { ProjectView } from "./project-view.ts";
import { subjectOf } from "./rules/rule.ts";
import { updatedField } from "./rules/transition.ts";

function unknownSprint({ name, args: { sprintId }, argv }: Call, { project, store }: ProjectView): string | undefined {
  if (name !== "emit" || !staysInFolder(sprintId) || needsNoSprint(sprintId) || argv.includes("--allow-synthetic"))
    return undefined;
  const [file, searched] = [recordFile("sprint", sprintId), storeThatEmitReads(project)];
  if (store.read(file).state === "missing" && searched === project.store) {
    return `sprint ${showName(sprintId)} does not exist, so store-cli will refuse this call.${didYouMean(nearMiss(sprintId, store.ids("sprint")))}`;
  }
  if (searched === project.store || fs.existsSync(`${searched}/${file}`)) return undefined;
  const remedy = project.cwd === project.base ? "add --allow-synthetic" : "run it in the project's root";
  return `emit looks for its sprint only in ${searched}, so store-cli will refuse this call: ${remedy}.`;
}

function badSummaryFile(call: Call, change: Change, { project, inputs }: ProjectView): string | undefined {
  if (call.verb.optional !== "file" || !change.before.record) return undefined;
  const name = summaryFileOf(call, change) ?? "";
  const file = path.resolve(project.cwd, name);
  if (!name.includes(UNKNOWN) && !inputs.has(file) && !(name && fs.existsSync(file))) {
    return `the summary file ${showName(name)} does not exist, so store-cli will refuse this call.`;
  }
  const { mostItems, longestItem } = FILES_CHANGED;
  const files = stringsAt(change.input?.payload.record, ["files_changed"]);
  const fits = files.length <= mostItems && files.every(({ length }) => length <= longestItem);
  return fits
    ? undefined
    : `store-cli refuses a files_changed of over ${mostItems} entries, or with one over ${longestItem} characters.`;
}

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

/** What the rules let through because it was stored already, or because the project has lowered them. */
function brokenRule(call: Call, change: Change, view: ProjectView): string | undefined {
  const { kind, action, before, after } = change;
  const [from, to] = [before.record?.status, after?.status];
  const isMove =
    updatedField(change) === "status" &&
    !call.isForced &&
    typeof from === "string" &&
    typeof to === "string" &&
    to !== UNKNOWN;
  if (
    isMove &&
    isTracked(kind) &&
    view.levels.transition !== "block" &&
    view.machine(kind)?.isLegal(from, to) === false
  ) {
    return `store-cli will refuse the move from ${showName(from)} to ${showName(to)}.`;
  }
  const isUnchecked = action === "amend" ? kind === "event" && before.record : view.levels.schema !== "block";
  const schema = isUnchecked ? view.schema(kind) : undefined;
  const refused =
    schema &&
    after &&
    recordViolations(schema, after).find((one) => realToolRefuses(one) && one.error.data !== UNKNOWN);
  return refused && `store-cli will refuse ${subjectOf(change)} for its field ${fieldName(refused.path)}.`;
}

export function forcesWithoutConsent({ name, argv, hasConsent }: Call): boolean {
  return needsConsentToForce(name) && argv.includes("--force") && !hasConsent;
}

export function refusalOfWrite(call: Call, change: Change | undefined, view: ProjectView): string | undefined {
  if (call.directFile) return undefined;
  const refusedFlag = call.verb.refusedFlags?.find((flag) => call.argv.includes(flag));
  if (refusedFlag) return `store-cli refuses ${refusedFlag}.`;
  const byChange =
    change && (missingPart(change, view) ?? badSummaryFile(call, change, view) ?? brokenRule(call, change, view));
  return (
    byChange ??
    unknownSprint(call, view) ??
    (forcesWithoutConsent(call) ? `store-cli refuses --force unless ${CONSENT} is set.` : undefined)
  );
}

/** For a call that does not write. */
export function refusalOfOther([verb = "", ...args]: readonly string[], { store }: ProjectView): string | undefined {
  if (!allVerbs().includes(verb)) {
    if (verb.startsWith("-")) return undefined;
    return `${quote(verb)} is not a verb that the guard knows, so store-cli will probably refuse it.${didYouMean(nearMiss(verb, allVerbs()))}`;
  }
  const { params = [], entity = args[params.indexOf("entity")] } = READING_VERBS[verb] ?? {};
  if (params.some((_, at) => !args[at]) || (entity && !ENTITIES.includes(entity as Entity))) {
    return `${verb} needs ${params.map((param) => `<${param}>`).join(" ")}, with one of Forge's entities, so store-cli will refuse this call.`;
  }
  const id = args[params.indexOf("id")];
  const isMissing = isTracked(entity) && staysInFolder(id) && store.read(recordFile(entity, id)).state === "missing";
  return isMissing ? `${entity} ${showName(id)} is missing, so store-cli will refuse this call.` : undefined;
}
