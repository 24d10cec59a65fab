// Judges a file's new content by the rules of a write, and finds the call that the agent could send instead.

import { fieldChanges, type JsonObject, patched } from "../../base/json/value.ts";
import { type Call, readCall } from "../../check/call.ts";
import { type Change, targetAt } from "../../check/change.ts";
import { type Correction, decide, refusalOfWrite } from "../../check/decide.ts";
import { isBlocked, type Judgement, judgeCall, judgeFileChange, judgeFindings } from "../../check/judge.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { directEdit } from "../../check/rules/losses.ts";
import { hasStatus, placeOf } from "../../forge/entities.ts";
import { asSetWords } from "../../report/as-set.ts";
import type { Stored } from "../../store/source.ts";

export interface EditVerdict extends Judgement, Correction {
  /** The same fix as the words of a `store-guard set`. */
  asSet?: string[];
}

/** The arguments of the store-cli call that would store this record. */
function callThatWrites({ kind, folder }: Change, record: JsonObject): string[] {
  const json = JSON.stringify(record);
  if (kind === "event-sidecar") return ["emit", String(folder?.value), json, "--sidecar"];
  return kind === "collation-state" ? ["write-collation-state", json] : ["write", kind, json];
}

/**
 * If a `write` call changes nothing but a record's status, returns the shorter `update-status` call that does the same.
 */
function asMove(argv: readonly string[], { kind, id, before }: Change): string[] | undefined {
  const [only, ...others] = fieldChanges(before.record, readCall(argv)?.payload?.record);
  const isMove = hasStatus(kind) && before.record && only?.path.join() === "status" && others.length === 0;
  return isMove ? ["update-status", kind, String(id?.value), "status", String(only.after)] : undefined;
}

/** Whether both the guard and the real tool would accept the call. */
function lands(argv: readonly string[] | undefined, view: ProjectView): argv is readonly string[] {
  const call = argv && readCall(argv);
  if (!call) return false;
  const judgement = judgeCall(call, view);
  return !isBlocked(judgement) && !refusalOfWrite(call, judgement.change, view);
}

/**
 * Finds a fix for a blocked edit: it puts the edit's record into a `write` call, and corrects that like any other call.
 */
function correction(change: Change, record: JsonObject, view: ProjectView): Omit<EditVerdict, keyof Judgement> {
  // The edit may have changed the id, and a call with that id would write another file.
  const withOwnId = change.id ? patched(record, [{ path: [change.id.label], value: change.id.value }]) : record;
  const write = callThatWrites(change, withOwnId);
  const verdict = decide(readCall(write) as Call, view);
  // The call may need no correction, as when the changed id was the only fault.
  const fix = verdict.fix ?? [asMove(write, change), write].find((argv) => lands(argv, view));
  if (!fix) return { example: verdict.example };
  const move = asMove(fix, change);
  return lands(move, view) ? { fix: move } : { fix, asSet: asSetWords(fix, change) };
}

/** Judges an edit whose result is known. `after` is undefined where the file is removed. */
export function judgeEdit(file: string, after: Buffer | undefined, view: ProjectView): EditVerdict | undefined {
  const judgement = judgeFileChange(file, view.store.read(file), after, view);
  const { change } = judgement;
  if (!change) return undefined;
  const record = change.input?.payload.record;
  return record && isBlocked(judgement) ? { ...judgement, ...correction(change, record, view) } : judgement;
}

/** Judges an edit whose result cannot be worked out, such as `sed -i`. Only the rule `direct-edit` applies to it. */
export function judgeUnknownRewrite(file: string, before: Stored, view: ProjectView): EditVerdict | undefined {
  const place = placeOf(file);
  const target = place && targetAt(file, place, before);
  if (!target) return undefined;
  return { ...judgeFindings("direct-edit", directEdit(target), view), change: { ...target, action: "replace" } };
}
