// What doctor can tell by looking.

import fs from "node:fs";
import path from "node:path";
import type { Cache } from "../base/cache.ts";
import { isFailure, type SetupFailure } from "../base/failure.ts";
import { firstUnwritable, mayAccess, statOf } from "../base/paths.ts";
import { listed } from "../base/text/phrases.ts";
import { isPrivateFolder } from "../base/user-folders.ts";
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

function projectState({ root, cwd, store, configProblem }: Project): Diagnosis[] {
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

function toolState(tool: Tool | SetupFailure): Diagnosis {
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

export function ruleLevels({ levels }: ProjectView): Diagnosis {
  const changed = Object.entries(levels).filter(([rule, level]) => level !== DEFAULT_LEVELS[rule as RuleName]);
  const settings = listed(changed.map(([rule, level]) => `${rule}=${level}`));
  const detail = settings ? `${settings}, from ${GUARD_CONFIG}` : "the defaults";
  const isWeakened = changed.some(([rule]) => DEFAULT_LEVELS[rule as RuleName] === "block");
  return isWeakened
    ? note("rules", detail, 'A rule at "warn" or "off" blocks nothing. To have it block again, set it to "block".')
    : fine("rules", detail);
}

function mode(project: Project): Diagnosis {
  if (!isAuditMode(process.env)) return fine("mode", "enforcing; audit mode is off");
  const detail = `audit mode is on: nothing is blocked, and decisions go to ${logFiles(project)[0]}`;
  return problem("mode", detail, auditRemedy(process.env));
}

function cacheState(cache: Cache): Diagnosis {
  const folder = cache.find((candidate) => isPrivateFolder(candidate) && mayAccess(candidate, fs.constants.W_OK));
  if (folder) return fine("cache", folder);
  const remedy = "Set XDG_CACHE_HOME to a folder outside the project that only you can write to.";
  return note("cache", "no cache folder is writable, so each call is slower", remedy);
}

function historySafety(store: string, file: string): Diagnosis {
  const gap = linkHistories(store);
  if (!gap) return fine("history", `${file}; safe from git clean and rm -r, as git's folder has a hard link to it`);
  const detail = `${file}; not safe: removing the store would remove it too, because ${gap}`;
  return findCheckout(store)
    ? note(
        "history",
        detail,
        "Run doctor again as a user who can write to git's folder. That folder must be on the same file system as the store.",
      )
    : fine("history", detail);
}

function ownFiles({ project, config }: ProjectView): Diagnosis[] {
  if (!project.root) return [];
  const [folder, [log]] = [workFolder(project.store), logFiles(project)];
  const state = (name: string, file: string): Diagnosis => {
    const closed = firstUnwritable([file, path.dirname(file)]);
    return closed
      ? note(name, `not kept, as you cannot write to ${closed}`, "Give it the owner and group of the folder around it.")
      : fine(name, file);
  };
  const off = note("history", `turned off in ${GUARD_CONFIG}`, 'To be able to undo, remove "history": false.');
  const history = config.keepsHistory ? state("history", `${folder}/${CURRENT_HISTORY}`) : off;
  return [history.status === "ok" ? historySafety(project.store, history.detail) : history, state("log", log)];
}

export function examineSetup(view: ProjectView, tool: Tool | SetupFailure): Diagnosis[] {
  return [
    ...projectState(view.project),
    toolState(tool),
    diagnoseSchemas(view, isFailure(tool) ? undefined : forgeVersionIn(forgeFolderOf(tool))),
    fine("transitions", view.sources.transitions()?.source ?? "unchecked"),
    ruleLevels(view),
    ...[...view.notices].map((notice) => note("file", notice, "Repair that file.")),
    ...ownFiles(view),
    mode(view.project),
    cacheState(view.sources.cache),
  ];
}

/** What the preload's file means for other programs, and whether an earlier version wrote it. */
export function preloadFile(): Diagnosis[] {
  const stub = preloadStubFile();
  if (!process.env.NODE_OPTIONS?.includes(requireOption(stub))) return [];
  if (!isStubCurrent())
    return [
      note(
        "preload file",
        `${stub} is from an earlier version, and guards none of Forge's scripts but store-cli`,
        "Run: store-guard env",
      ),
    ];
  const isClosed = (file: string): boolean =>
    file !== "/" && (((statOf(file)?.mode ?? 0) & 0o005) === 0 || isClosed(path.dirname(file)));
  const others = isClosed(stub) ? "as another user, " : "";
  const detail = `with this NODE_OPTIONS, Node does not start ${others}in a container, or on Node 20 under --experimental-permission`;
  return [note("preload file", detail, "Unset NODE_OPTIONS there, or use store-guard run --inline.")];
}
