// Holds back the remedies that depend on a file which a person must look at first.

import path from "node:path";
import { showName } from "../base/text/message.ts";
import type { RuleName } from "../check/config.ts";
import type { Project } from "../forge/project.ts";
import type { ScanFinding } from "./findings.ts";

/**
 * A finding is about one record, but its remedy may change another, as when a task is added to its sprint's list. If
 * the file to change is not sound JSON, the command is withdrawn. If either file's name and id disagree, it may be a
 * copy or be in the wrong place, so the command is still shown but `scan --fix` does not apply it.
 */
export function sparingDoubtfulFiles(findings: readonly ScanFinding[], { base, store }: Project): ScanFinding[] {
  const filesBreaking = (rule: RuleName): Set<string> =>
    new Set(findings.filter((finding) => finding.rule === rule).map(({ file }) => file));
  const unreadable = filesBreaking("json");
  const misplaced = filesBreaking("record-id");
  return findings.map((finding) => {
    const { file, change } = finding;
    if (!change) return finding;
    const target = path.relative(base, `${store}/${change.file}`);
    if (unreadable.has(target))
      return { ...finding, change: undefined, remedy: `First ${showName(target)} needs an editor.` };
    const isDoubtful = misplaced.has(file) || misplaced.has(target);
    return isDoubtful ? { ...finding, change: { ...change, isSafe: false } } : finding;
  });
}
