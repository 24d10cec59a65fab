// Tells a process that Forge's MCP server has started which session asked for it. The server's own variables cannot:
// Codex, OpenCode and pi give it no session, and Claude Code's server keeps its first one after /clear or --continue.
//
// The hook sees the session and the arguments just before each call. It leaves a small file in the work folder, named
// after the arguments, and the process that gets those arguments takes the file.

import fs from "node:fs";
import { fingerprint } from "../base/cache.ts";
import { debugFault } from "../base/output.ts";
import { ignoreInGit, makeSharedFolder, namesIn, shareLikeParent, uniqueWord } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { isStartedByServer } from "../forge/mcp-server.ts";
import { workFolder } from "../store/work-folder.ts";
import type { Author } from "./author.ts";

/** A file's name is `caller.<fingerprint of the arguments>.<time>.<unique word>`. */
const PREFIX = "caller.";
/** A call may wait a long while for the user's approval. After a day it is taken to have been declined. */
const LONGEST_WAIT_MS = 24 * 60 * 60 * 1000;

interface Caller extends Author {
  /** The ids of the processes above the hook, one of which is the agent. */
  processes: number[];
}

function prefixFor(argv: readonly string[]): string {
  return `${PREFIX}${fingerprint(JSON.stringify(argv))}.`;
}

/** Announces a call of store-cli with these arguments. For any other of Forge's tools, `argv` is empty. */
export function announceCaller(store: string, argv: readonly string[], author: Author): void {
  const folder = workFolder(store);
  makeSharedFolder(folder);
  const names = namesIn(folder);
  if (!names.includes(".gitignore")) ignoreInGit(folder);
  const now = Date.now();
  for (const name of names) {
    const isDeclined = name.startsWith(PREFIX) && now - Number(name.split(".")[2]) > LONGEST_WAIT_MS;
    if (isDeclined) fs.rmSync(`${folder}/${name}`, { force: true });
  }
  const file = `${folder}/${prefixFor(argv)}${now}.${uniqueWord()}`;
  const caller: Caller = { ...author, processes: [...ancestors()] };
  fs.writeFileSync(file, JSON.stringify(caller), { flag: "wx" });
  shareLikeParent(file);
}

function readCaller(file: string): (Caller & { file: string })[] {
  try {
    return [{ ...JSON.parse(fs.readFileSync(file, "utf8")), file }];
  } catch {
    // Another process has just taken the file, or the hook is still writing it.
    return [];
  }
}

/**
 * Several sessions may have announced the same call. This keeps those of the agent that is nearest above this process,
 * which is the one that started the server.
 */
function ofNearestAgent<Found extends Caller>(callers: readonly Found[]): readonly Found[] {
  if (callers.length < 2) return callers;
  for (const pid of ancestors()) {
    const related = callers.filter(({ processes }) => processes.includes(pid));
    if (related.length > 0) return related;
  }
  return callers;
}

/**
 * If the server started this process, makes the announced caller its author, and that of its children. The newest
 * announcement counts, since an older one may be of a call that the user declined.
 */
export function adoptCaller(store: string, argv: readonly string[]): void {
  if (!isStartedByServer()) return;
  try {
    const folder = workFolder(store);
    const prefix = prefixFor(argv);
    const names = namesIn(folder).filter((name) => name.startsWith(prefix));
    const caller = ofNearestAgent(names.sort().flatMap((name) => readCaller(`${folder}/${name}`))).at(-1);
    if (!caller) return;
    // Without STORE_GUARD_SUPPLIED, these two win over the variables of every agent.
    delete process.env.STORE_GUARD_SUPPLIED;
    if (caller.agent) process.env.STORE_GUARD_AGENT = caller.agent;
    process.env.STORE_GUARD_SESSION = caller.session;
    fs.unlinkSync(caller.file);
  } catch (error) {
    debugFault(error);
  }
}
