import fs from "node:fs";
import path from "node:path";
import { AGENT_NAMES, AGENTS } from "../agents/agents.ts";
import { Failure } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { isInside } from "../base/paths.ts";
import { wrapAdvice } from "../base/text/layout.ts";
import { listed } from "../base/text/phrases.ts";
import { userCacheFolder } from "../base/user-folders.ts";
import { tryAgent } from "../doctor/agent.ts";
import { diagnoseGit } from "../doctor/git.ts";
import { findProject, findRoot } from "../forge/project.ts";
import { commonFolderOf, findCheckout, worktreeCount } from "../git/checkout.ts";
import { gitPath } from "../git/repository.ts";
import { logFiles } from "../report/log.ts";
import { planAgentSetup } from "../setup/agent-edits.ts";
import { gitEdits } from "../setup/git/git-edits.ts";
import { findHooksPlace } from "../setup/git/hooks-place.ts";
import { launcherEdit, launcherFile } from "../setup/launcher.ts";
import { ensurePreloadStub, preloadStubFile } from "../setup/preload-stub.ts";
import { type PlannedFile, planFiles, writeFiles } from "../setup/settings-files.ts";
import { chosenAgent, chosenSite, isInUse, topsOf } from "../setup/site.ts";
import { workFolder } from "../store/work-folder.ts";
import { type Invocation, printLines } from "./command.ts";
import { printDiagnoses } from "./doctor.ts";

function fileLine({ file, before, after }: PlannedFile, isDryRun: boolean): string {
  const [done, due] =
    after === undefined ? ["Removed", "remove"] : before === undefined ? ["Created", "create"] : ["Changed", "change"];
  return `${isDryRun ? `Would ${due}` : done} ${isInside(file, process.cwd()) ? path.relative(process.cwd(), file) : file}`;
}

function printLeftovers(root: string | undefined): void {
  const project = root === undefined ? undefined : findProject(root);
  const checkout = root === undefined ? undefined : findCheckout(root);
  const places = {
    "the history": project && workFolder(project.store),
    "git's hard links to the history": checkout && `${commonFolderOf(checkout)}/store-guard`,
    "the log": project && logFiles(project)[0],
    "the cache": userCacheFolder(),
    "the script that hooks start, which other projects may need": launcherFile(),
  };
  const left = Object.entries(places).filter(([, place]) => place && fs.existsSync(place));
  if (left.length > 0) printLines(["", "Left in place:", ...left.map(([name, place]) => `- ${name}: ${place}`)]);
}

export async function setup({ words, switches }: Invocation): Promise<number> {
  const [isRemoval, isDryRun] = [switches.has("remove"), switches.has("dry-run")];
  const [site, root] = [chosenSite(switches.has("user")), findRoot(process.cwd())];
  const named = [...new Set(words.map(chosenAgent))];
  const removesAll = isRemoval && words.length === 0 && !switches.has("git");
  const agents =
    words.length > 0
      ? named
      : removesAll
        ? AGENTS
        : isRemoval
          ? []
          : AGENTS.filter((agent) => isInUse(agent, site.root));
  if (agents.length === 0 && !switches.has("git"))
    throw new Failure(`found no agent in the project or on PATH. Name one of: ${listed(AGENT_NAMES)}.`);
  if (switches.has("git") && !root) throw new Failure("--git needs a Forge project. Run it inside one.");

  // A dry run must not write the preload's file.
  const stub = isDryRun ? preloadStubFile : ensurePreloadStub;
  const works = await Promise.all(agents.map((agent) => planAgentSetup(agent, site, stub)));
  const hasCheck =
    switches.has("git") ||
    (removesAll && root && gitPath(root, "hooks") && (site.root || findHooksPlace(root).isShared));
  const direction = isRemoval ? "remove" : "add";
  const edits = [
    launcherEdit(),
    ...works.flatMap((work) => work.edits),
    ...(root && hasCheck ? gitEdits(root, direction, switches.has("user")) : []),
  ];
  const files = planFiles(edits, direction);
  if (!isDryRun) writeFiles(files, direction, topsOf(site));
  printLines(files.length > 0 ? files.map((file) => fileLine(file, isDryRun)) : ["Nothing to change."]);
  if (isRemoval && files.length > 0 && site.top && (site.top !== site.root || worktreeCount(site.top) > 1)) {
    printWarnings([
      "some of these files serve the whole repository. Run store-guard setup again in each other project or worktree that should stay guarded.",
    ]);
  }
  if (isRemoval) printLeftovers(root);
  if (isRemoval || isDryRun) return 0;

  const toDo = [...new Set(works.flatMap((work) => work.toDo))];
  if (files.some(({ file }) => /lefthook\.\w+$|husky\/[^/]+$/.test(file)))
    toDo.push("Commit the hook manager's changed files, so that other worktrees and clones get the checks.");
  if (toDo.length > 0) printLines(["", "Still to do:", ...toDo.flatMap((line) => wrapAdvice(line, "- "))]);
  if (!root) return 0;
  const project = findProject(root);
  const trials = await Promise.all(agents.map((agent) => tryAgent(agent, project)));
  const verdicts = [...trials.map(({ summary }) => summary), ...(hasCheck ? await diagnoseGit(project) : [])];
  printLines(["", "Tested from the project's root:"]);
  printDiagnoses(verdicts);
  return verdicts.some(({ status }) => status === "problem") ? 1 : 0;
}
