import path from "node:path";
import { Failure } from "../../base/failure.ts";
import { printWarnings } from "../../base/output.ts";
import { isInside } from "../../base/paths.ts";
import { wrap } from "../../base/text/layout.ts";
import { listed } from "../../base/text/phrases.ts";
import { findProject, findRoot } from "../../forge/project.ts";
import type { Agent, Setting, Site } from "../../hook/agents/agent.ts";
import { AGENT_NAMES, AGENTS } from "../../hook/agents/agents.ts";
import type { Invocation } from "../command.ts";
import { printLines } from "../command.ts";
import { tryAgent, tryPreCommit } from "../doctor/agent.ts";
import { printDiagnoses } from "../doctor/diagnosis.ts";
import { ensurePreloadStub, preloadStubFile } from "../env/preload-stub.ts";
import { requireOption } from "../env/settings.ts";
import { askGit } from "../git.ts";
import { launcherEdit } from "./launcher.ts";
import { preCommitEdits } from "./pre-commit.ts";
import type { PlannedFile } from "./settings-files.ts";
import { planFiles, writeFiles } from "./settings-files.ts";
import { chosenAgent, chosenSite, gitPath, isInUse, topsOf, worktreeCount } from "./site.ts";
import { hasOwnFunction, startFunctionEdit, startUpFile } from "./start-function.ts";
import type { TextEdit } from "./text-edits.ts";
import { editFor } from "./text-edits.ts";

interface Work {
  edits: TextEdit[];
  toDo: string[];
}

/** Keeps a personal setting out of git. Undefined where git tracks its file, so that it cannot go there. */
async function ignoring({ file }: Setting, { top = "" }: Site): Promise<TextEdit[] | undefined> {
  const exclude = await gitPath(top, "info/exclude");
  if (!exclude) return [];
  if ((await askGit(top, "ls-files", "--error-unmatch", "--", file)) !== undefined) return undefined;
  const name = `/${path.relative(top, file).replace(/[\\*?[\]]/g, "\\$&")}`;
  const isIgnored = (await askGit(top, "check-ignore", "-q", "--", file)) !== undefined;
  // Every worktree reads this one list, and may have such a file of its own.
  const isShared = (await worktreeCount(top)) > 1;
  // git takes a comment only on a line of its own.
  const block = `# store-guard setup\n${name}\n`;
  const add = (text: string): string =>
    isIgnored ? text : `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}${block}`;
  return [
    {
      file: exclude,
      add: (text) => (text.includes(block) ? text : add(text)),
      remove: (text) => (isShared ? text : text.replace(block, "")),
    },
  ];
}

async function workFor(agent: Agent, site: Site, nodeOption: () => string): Promise<Work> {
  const work: Work = { edits: [], toDo: [agent.stillToDo] };
  const forUser = `store-guard setup ${agent.name} --user`;
  for (const setting of [...agent.hook(site), ...(agent.environment?.(site) ?? [])]) {
    const ignored = setting.isPersonal ? await ignoring(setting, site) : [];
    if (ignored) work.edits.push(...ignored, editFor(setting, nodeOption));
    else
      work.toDo.push(
        `git tracks ${setting.file}, so this machine's paths cannot go there. For the preload, run: ${forUser}`,
      );
  }
  const startUpOfShell = agent.environment || site.root ? undefined : await startUpFile(site);
  const startUp = startUpOfShell && hasOwnFunction(agent, startUpOfShell) ? undefined : startUpOfShell;
  if (startUp) work.edits.push(startFunctionEdit(agent, startUp));
  if (startUp) work.toDo.push(`Open a new terminal, in which ${agent.name} starts behind the shim and the preload.`);
  else if (!agent.environment) {
    const remedy = site.root ? `run: ${forUser}` : `start it with: store-guard run -- ${agent.name}`;
    work.toDo.push(
      `${agent.title} takes no environment from its settings. For the lock and the history too, ${remedy}`,
    );
  }
  if (site.root && !agent.looksUpwards && !agent.environment?.(site).length) {
    work.toDo.push(`Start ${agent.title} in the project's root, or run: ${forUser}`);
  }
  return work;
}

function fileLine({ file, before, after }: PlannedFile, isDryRun: boolean): string {
  const [done, due] =
    after === undefined ? ["Removed", "remove"] : before === undefined ? ["Created", "create"] : ["Changed", "change"];
  return `${isDryRun ? `Would ${due}` : done} ${isInside(file, process.cwd()) ? path.relative(process.cwd(), file) : file}`;
}

export async function setup({ words, switches }: Invocation): Promise<number> {
  const [isRemoval, isDryRun] = [switches.has("remove"), switches.has("dry-run")];
  const [site, root] = [await chosenSite(switches.has("user")), findRoot(process.cwd())];
  const named = [...new Set(words)].map(chosenAgent);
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
  const nodeOption = (): string => requireOption(isDryRun ? preloadStubFile() : ensurePreloadStub());
  const works = await Promise.all(agents.map((agent) => workFor(agent, site, nodeOption)));
  const hasCheck = switches.has("git") || (removesAll && site.root && (await gitPath(site.root, "hooks")));
  const edits = [
    launcherEdit(),
    ...works.flatMap((work) => work.edits),
    ...(root && hasCheck ? await preCommitEdits(root, isRemoval) : []),
  ];
  const files = planFiles(edits, isRemoval);
  if (!isDryRun) writeFiles(files, isRemoval, topsOf(site));
  printLines(files.length > 0 ? files.map((file) => fileLine(file, isDryRun)) : ["Nothing to change."]);
  if (isRemoval && files.length > 0 && site.top && (site.top !== site.root || (await worktreeCount(site.top)) > 1)) {
    printWarnings([
      "some of these files serve the whole repository. Run store-guard setup again in each other project or worktree that should stay guarded.",
    ]);
  }
  if (isRemoval || isDryRun) return 0;

  const toDo = [...new Set(works.flatMap((work) => work.toDo))];
  if (toDo.length > 0) printLines(["", "Still to do:", ...toDo.flatMap((line) => wrap(line, "- "))]);
  if (!root) return 0;
  const project = findProject(root);
  const trials = await Promise.all([
    ...agents.map((agent) => tryAgent(agent, project)),
    ...(hasCheck ? [tryPreCommit(root)] : []),
  ]);
  printLines(["", "Tried in the project's root:"]);
  printDiagnoses(trials.map(({ summary }) => summary));
  return trials.every(({ isGuarded }) => isGuarded) ? 0 : 1;
}
