// Offers `recover` or `undo` as the remedy for content that was taken away: a record that others still link to, or a
// field that was dropped or emptied. Bringing it back is better than removing the link or typing the field anew.

import path from "node:path";
import { valueAt } from "../base/json/value.ts";
import { hasControls, shellLine } from "../base/text/message.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { placeOf, recordFile, staysInFolder } from "../forge/entities.ts";
import { LINKS } from "../forge/links.ts";
import { readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { findLostWork } from "../lost/find.ts";
import { recordArguments } from "../report/record-arguments.ts";
import { soundRecord } from "../store/source.ts";
import type { Content } from "./commit-diff.ts";
import type { ScanFinding } from "./findings.ts";
import { mendWith } from "./remedies.ts";
import { undoCommand } from "./undo-command.ts";

/** The file of the record that a broken link names. Undefined for any other problem. */
function missingTarget({ code, path: field, value }: Problem, file: string): string | undefined {
  const link = LINKS.find((one) => one.from === placeOf(file)?.kind && one.field === field?.[0]);
  return code === "missing-target" && link && staysInFolder(value) ? recordFile(link.to, value) : undefined;
}

/** The `fix` of a problem about dropped fields names those fields. */
function hasDroppedFields({ fix = [] }: Problem, content: Content): boolean {
  const record = soundRecord(content);
  return fix.every(({ path: field }) => String(valueAt(record, field) ?? "").trim() !== "");
}

/** Whether the newest entry on the file is a `recover --dismiss`, which says that the record was removed on purpose. */
function isDismissed(file: string, view: ProjectView): boolean {
  for (const { changes, settled, undoneBy } of readItems({ ...historyOf(view), wants: (one) => one === file })) {
    if (changes.length > 0) return false;
    if (!undoneBy && settled?.some((mark) => mark.file === file)) return true;
  }
  return false;
}

/** The same findings, with a command that brings the content back as the remedy wherever there is one. */
export function offeringRestoration(findings: readonly ScanFinding[], view: ProjectView): ScanFinding[] {
  const { base, store } = view.project;
  const commandsByTarget = new Map<string, string[] | undefined>();
  let recoverable: string[] | undefined;
  const restoringRecord = (file: string): string[] | undefined => {
    recoverable ??= findLostWork(view).changes.flatMap((change) => (!change.before && change.after ? change.file : []));
    if (recoverable.includes(file)) return ["store-guard", "recover", ...recordArguments(file)];
    return isDismissed(file, view) ? undefined : undoCommand(file, view, (content) => content !== undefined);
  };
  const commandFor = ({ file: name, problem }: ScanFinding): string[] | undefined => {
    const file = path.relative(store, path.resolve(base, name));
    if (problem.rule === "dropped-fields")
      return undoCommand(file, view, (content) => hasDroppedFields(problem, content));
    const target = missingTarget(problem, file);
    if (!target) return undefined;
    if (!commandsByTarget.has(target)) commandsByTarget.set(target, restoringRecord(target));
    return commandsByTarget.get(target);
  };
  return findings.map((finding) => {
    const command = commandFor(finding);
    if (!command || hasControls(shellLine(command))) return finding;
    return { ...finding, remedy: mendWith(command), change: undefined };
  });
}
