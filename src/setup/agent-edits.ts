// The edits that set one agent up, and what its user must still do.
import path from "node:path";
import type { Agent, Setting, Site } from "../agents/agent.ts";
import { worktreeCount } from "../git/checkout.ts";
import { escapeGlob, gitPath } from "../git/repository.ts";
import { askGit } from "../git/run.ts";
import { nodeOptionAt } from "./environment.ts";
import { portablePreloadEdit } from "./launcher.ts";
import { functionNames, needsStartFunction, startFunctionEdit, startUpFile } from "./start-function.ts";
import { editFor, isInFileInAnyForm, type TextEdit } from "./text-edits.ts";

export interface AgentSetup {
  edits: TextEdit[];
  toDo: string[];
}

/** Keeps a personal setting out of git. Undefined where git tracks its file, so that it cannot go there. */
function excludeFromGit({ file }: Setting, { top = "" }: Site): TextEdit[] | undefined {
  const exclude = gitPath(top, "info/exclude");
  if (!exclude) return [];
  if (askGit(top, "ls-files", "--error-unmatch", "--", file) !== undefined) return undefined;
  const name = `/${escapeGlob(path.relative(top, file))}`;
  const isIgnored = askGit(top, "check-ignore", "-q", "--", file) !== undefined;
  // Every worktree reads this one list, and may have such a file of its own.
  const isShared = worktreeCount(top) > 1;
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

/** `stub` gives the path of the preload's stub. */
export async function planAgentSetup(agent: Agent, site: Site, stub: () => string): Promise<AgentSetup> {
  const work: AgentSetup = { edits: [], toDo: [agent.stillToDo] };
  const forUser = `store-guard setup ${agent.name} --user`;
  const environment = agent.environment?.(site) ?? [];
  if (environment.length > 0) work.edits.push(portablePreloadEdit(stub));
  for (const setting of [...agent.hook(site), ...environment]) {
    const edit = editFor(setting, () => nodeOptionAt(site, stub));
    const ignored = setting.isPersonal ? excludeFromGit(setting, site) : [];
    if (ignored) work.edits.push(...ignored, edit);
    // A personal setting that was committed all the same must still be upgraded and removed.
    else if (isInFileInAnyForm(edit)) work.edits.push(edit);
    else
      work.toDo.push(
        `git tracks ${setting.file}, so setup leaves it alone. To have Forge's own calls recorded in the history, run: ${forUser}`,
      );
  }
  const startUp = needsStartFunction(agent) && !site.root ? await startUpFile(site) : undefined;
  if (startUp) work.edits.push(startFunctionEdit(agent, startUp));
  const [program] = startUp ? functionNames(agent, startUp) : [];
  if (program) work.toDo.push(`Open a new terminal, in which ${program} will start with the guard.`);
  else if (agent.directCommand) {
    const remedy = site.root ? `run: ${forUser}` : "start it with store-guard run";
    work.toDo.push(
      `${agent.directCommand} is not guarded when you run it in a terminal, as it loads no extension there. To guard that too, ${remedy}`,
    );
  } else if (!agent.environment) {
    const remedy = site.root ? `run: ${forUser}` : `start it with: store-guard run -- ${agent.name}`;
    work.toDo.push(
      `The calls of ${agent.title} are checked, but not recorded in the history. To be able to undo them, ${remedy}`,
    );
  }
  if (site.root && !agent.looksUpwards && !agent.environment?.(site).length) {
    work.toDo.push(`Start ${agent.title} in the project's root, or run: ${forUser}`);
  }
  return work;
}
