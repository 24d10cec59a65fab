// Offers `recover` as the remedy for a link to a missing record, where that record is lost work. Bringing the record
// back is then better than removing the link.

import path from "node:path";
import { hasControls } from "../base/text/escape.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type EntityWithStatus, placeOf, recordFile } from "../forge/entities.ts";
import { LINKS } from "../forge/links.ts";
import { findLostWork } from "../lost/find.ts";
import type { ScanFinding } from "./findings.ts";
import { mendWith } from "./remedies.ts";

/** The record that a broken link names. Undefined for any other finding. */
function missingTarget(
  { file, problem }: ScanFinding,
  view: ProjectView,
): { entity: EntityWithStatus; id: string } | undefined {
  if (problem.code !== "missing-target") return undefined;
  const { base, store } = view.project;
  const kind = placeOf(path.relative(store, path.resolve(base, file)))?.kind;
  const link = LINKS.find(({ from, field }) => from === kind && field === problem.path?.[0]);
  return link && { entity: link.to, id: String(problem.value) };
}

/** The files that `store-guard recover` would create. */
function vanishedFiles(view: ProjectView): Set<string> {
  const created = findLostWork(view).changes.filter(({ before, after }) => !before && after);
  return new Set(created.map(({ file }) => file));
}

/** The same findings, with `recover` as the remedy for each link to a record that it would bring back. */
export function offeringRecovery(findings: readonly ScanFinding[], view: ProjectView): ScanFinding[] {
  let vanished: Set<string> | undefined;
  return findings.map((finding) => {
    const target = missingTarget(finding, view);
    if (!target) return finding;
    const { entity, id } = target;
    vanished ??= vanishedFiles(view);
    if (!vanished.has(recordFile(entity, id)) || hasControls(id)) return finding;
    const words = id.startsWith("-") ? ["--", entity, id] : [entity, id];
    const remedy = mendWith(["store-guard", "recover", ...words]);
    return { ...finding, remedy, change: undefined };
  });
}
