// The commands that git runs, as setup --git has told it to.

import fs from "node:fs";
import { EXIT_BLOCKED } from "../base/failure.ts";
import { isTerminal, print, STDERR, STDIN } from "../base/output.ts";
import { findProject } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/repository.ts";
import { runMergeDriver } from "../merge/driver.ts";
import { scanChanges } from "../scan/changed-records.ts";
import { pushedVersions, stagedVersions, type Versions } from "../scan/git-versions.ts";
import { trialAnswer } from "../setup/git/hook-lines.ts";
import { huskyStandIns } from "../setup/git/husky.ts";
import { checkedProjects } from "../setup/git/merge-settings.ts";
import { planFiles, writeFiles } from "../setup/settings-files.ts";
import { openProject } from "./command.ts";
import { type HookCheck, printHookChecks } from "./git-hook-report.ts";

function pushedRanges(top: string): Versions[] {
  const { PRE_COMMIT, PRE_COMMIT_TO_REF = "HEAD", PRE_COMMIT_FROM_REF } = process.env;
  // The pre-commit framework reads git's lines itself, and passes the first on in variables.
  const lines = isTerminal(STDIN) ? [] : [...fs.readFileSync(STDIN, "utf8").matchAll(/ (\w+) \S+ (\w+)$/gm)];
  const pairs = lines.length === 0 && PRE_COMMIT ? [["", PRE_COMMIT_TO_REF, PRE_COMMIT_FROM_REF]] : lines;
  return pairs.flatMap(([, local = "", remote]) => pushedVersions(top, local, remote) ?? []);
}

/** In doctor's trial the check refuses at once, so that the hook ends before the user's own commands. */
function answerTrial(name: string): number {
  print(STDERR, `${trialAnswer(name, fs.readFileSync(STDIN, "utf8"))}\n`);
  return EXIT_BLOCKED;
}

export function gitHook([name = ""]: readonly string[]): number {
  if (process.env.STORE_GUARD_TRIAL === "1") return answerTrial(name);
  const top = requireRepositoryTop(process.cwd(), "a git hook needs");
  if (name === "post-checkout") {
    writeFiles(planFiles(huskyStandIns(top), false), false, [top]);
    return 0;
  }
  const roots = checkedProjects(top);
  const ranges = roots.length === 0 ? [] : name === "pre-push" ? pushedRanges(top) : [stagedVersions(top)];
  const isMonorepo = roots.some((root) => root !== top);
  const checks: HookCheck[] = [];
  for (const root of roots) {
    for (const versions of ranges) {
      const scanned = scanChanges(openProject(findProject(root)).view, top, versions);
      // A first push has no earlier version by which to tell old faults from new ones, so only broken files stop it.
      if (name === "pre-push" && versions.bases.length === 0)
        scanned.findings = scanned.findings.filter(({ rule }) => rule === "json");
      if (scanned.records + scanned.findings.length === 0) continue;
      // git runs a hook at the repository's top, and names in GIT_PREFIX the subfolder that it was started in.
      const remedyFolder = isMonorepo || process.env.GIT_PREFIX ? root : undefined;
      checks.push({ ...scanned, remedyFolder, namedRoot: isMonorepo ? root : undefined });
    }
  }
  printHookChecks(checks, top);
  return checks.some(({ findings }) => findings.some(({ level }) => level === "fault")) ? EXIT_BLOCKED : 0;
}

export function mergeDriver([base = "", ours = "", theirs = "", size, name = ""]: readonly string[]): number {
  return runMergeDriver(
    { base, ours, theirs, markerSize: Number(size) || 7, name },
    (project) => openProject(project).view,
  );
}
