// The checks that doctor makes by looking at the project, the real tool and the guard's own files. The checks that run
// a bad call are in trials.ts.

import fs from "node:fs";
import path from "node:path";
import { type Cache, isPrivateFolder } from "../base/cache.ts";
import { isFailure, type SetupFailure } from "../base/output.ts";
import { firstUnwritable, mayAccess, statOf } from "../base/paths.ts";
import { listed } from "../base/text/message.ts";
import { DEFAULT_LEVELS, GUARD_CONFIG, type RuleName } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { CONFIG_FILE, type Project } from "../forge/project.ts";
import { forgeFolderOf, forgeVersionIn, type Tool } from "../forge/real-tool.ts";
import { findCheckout } from "../git/checkout.ts";
import { CURRENT_HISTORY } from "../history/format.ts";
import { linkHistories } from "../history/git-links.ts";
import { auditRemedy, isAuditMode, logFiles } from "../report/log.ts";
import { requireOption } from "../setup/environment.ts";
import { isStubCurrent, preloadStubFile } from "../setup/preload-stub.ts";
import { isInBatch, workFolder } from "../store/work-folder.ts";
import { describeUnfinished } from "../transaction/unfinished.ts";
import { type Diagnosis, fine, note, problem } from "./diagnosis.ts";
import { diagnoseSchemas } from "./schemas.ts";

function diagnoseProject({ root, cwd, store, configProblem }: Project): Diagnosis[] {
  if (!root) return [note("project", `none at or above ${cwd}`, "Run doctor inside a Forge project.")];
  return [
    configProblem
      ? note("project", `${root}, whose ${CONFIG_FILE} ${configProblem}`, "Repair that file.")
      : fine("project", root),
    isInBatch(store)
      ? note("store", `${store} has an unfinished change`, `Wait for it to end: ${describeUnfinished(store)}`)
      : fine("store", store),
  ];
}

function diagnoseTool(tool: Tool | SetupFailure): Diagnosis {
  if (isFailure(tool)) return problem("real tool", tool.problem, tool.remedy);
  const place = `${tool.file}, from ${tool.origin}`;
  if (tool.moves)
    return fine("real tool", `${place}; Forge ${forgeVersionIn(forgeFolderOf(tool)) ?? "of unknown version"}`);
  return note(
    "real tool",
    `${place}; not Forge's script, so calls are slower and a kill can leave half a record`,
    "Set STORE_CLI_REAL to Forge's store-cli.cjs, unless you need this program.",
  );
}

export function diagnoseRuleLevels({ levels }: ProjectView): Diagnosis {
  const changed = Object.entries(levels).filter(([rule, level]) => level !== DEFAULT_LEVELS[rule as RuleName]);
  const settings = listed(changed.map(([rule, level]) => `${rule}=${level}`));
  const detail = settings ? `${settings}, from ${GUARD_CONFIG}` : "the defaults";
  const isWeakened = changed.some(([rule]) => DEFAULT_LEVELS[rule as RuleName] === "block");
  return isWeakened
    ? note("rules", detail, 'A rule at "warn" or "off" blocks nothing. To have it block again, set it to "block".')
    : fine("rules", detail);
}

function diagnoseMode(project: Project): Diagnosis {
  if (!isAuditMode(process.env)) return fine("mode", "enforcing; audit mode is off");
  const detail = `audit mode is on: nothing is blocked, and decisions go to ${logFiles(project)[0]}`;
  return problem("mode", detail, auditRemedy(process.env));
}

function diagnoseCache(cache: Cache): Diagnosis {
  const folder = cache.find((candidate) => isPrivateFolder(candidate) && mayAccess(candidate, fs.constants.W_OK));
  if (folder) return fine("cache", folder);
  const remedy = "Set XDG_CACHE_HOME to a folder outside the project that only you can write to.";
  return note("cache", "no cache folder is writable, so each call is slower", remedy);
}

/** The note for one of the guard's files that cannot be written. Undefined if it can be. */
function noteIfUnwritable(name: string, file: string): Diagnosis | undefined {
  const unwritable = firstUnwritable([file, path.dirname(file)]);
  if (!unwritable) return undefined;
  const remedy = "Give it the owner and group of the folder around it.";
  return note(name, `not kept, as you cannot write to ${unwritable}`, remedy);
}

/** This also makes the hard links that keep the history safe, where they are missing. */
function diagnoseHistory({ project: { store }, config }: ProjectView): Diagnosis {
  if (!config.keepsHistory)
    return note("history", `turned off in ${GUARD_CONFIG}`, 'To be able to undo, remove "history": false.');
  const file = `${workFolder(store)}/${CURRENT_HISTORY}`;
  const unwritable = noteIfUnwritable("history", file);
  if (unwritable) return unwritable;
  const gap = linkHistories(store);
  if (!gap) return fine("history", `${file}; safe from git clean and rm -r, as git's folder has a hard link to it`);
  const detail = `${file}; not safe: removing the store would remove it too, because ${gap}`;
  // Without git there is no place for a link, and so nothing for the user to mend.
  if (!findCheckout(store)) return fine("history", detail);
  const remedy =
    "Run doctor again as a user who can write to git's folder. That folder must be on the same file system as the store.";
  return note("history", detail, remedy);
}

function diagnoseOwnFiles(view: ProjectView): Diagnosis[] {
  if (!view.project.root) return [];
  const [log] = logFiles(view.project);
  return [diagnoseHistory(view), noteIfUnwritable("log", log) ?? fine("log", log)];
}

export function examineSetup(view: ProjectView, tool: Tool | SetupFailure): Diagnosis[] {
  return [
    ...diagnoseProject(view.project),
    diagnoseTool(tool),
    diagnoseSchemas(view, isFailure(tool) ? undefined : forgeVersionIn(forgeFolderOf(tool))),
    fine("transitions", view.sources.transitions()?.source ?? "unchecked"),
    diagnoseRuleLevels(view),
    ...[...view.notices].map((notice) => note("file", notice, "Repair that file.")),
    ...diagnoseOwnFiles(view),
    diagnoseMode(view.project),
    diagnoseCache(view.sources.cache),
  ];
}

/** The permission bits by which other users may read a file or enter a folder. */
const ACCESS_FOR_OTHERS = 0o005;

function isClosedToOthers(file: string): boolean {
  if (file === "/") return false;
  return ((statOf(file)?.mode ?? 0) & ACCESS_FOR_OTHERS) === 0 || isClosedToOthers(path.dirname(file));
}

/** If this shell's NODE_OPTIONS names the preload's stub, this says that it is outdated, or where it can stop Node. */
export function diagnosePreloadFile(): Diagnosis[] {
  const stub = preloadStubFile();
  if (!process.env.NODE_OPTIONS?.includes(requireOption(stub))) return [];
  if (!isStubCurrent()) {
    const detail = `${stub} is from an earlier version, and guards none of Forge's scripts but store-cli`;
    return [note("preload file", detail, "Run: store-guard env")];
  }
  const others = isClosedToOthers(stub) ? "as another user, " : "";
  const detail = `with this NODE_OPTIONS, Node does not start ${others}in a container, or on Node 20 under --experimental-permission`;
  return [note("preload file", detail, "Unset NODE_OPTIONS there.")];
}
