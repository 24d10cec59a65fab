// Finds settings that an earlier release wrote into a project. They still guard the store, but each has a drawback for
// teammates or in containers, which running setup again removes.

import crypto from "node:crypto";
import type { Agent, Setting, Site } from "../agents/agent.ts";
import { readTextIfFile } from "../base/paths.ts";
import { type Diagnosis, note } from "./diagnosis.ts";

/** A `--require` of the preload's stub, whose path is in one user's home folder. */
const REQUIRED_PRELOAD = /--require=[^\n]*store-guard[^/\n]*\/preload-\w+\.cjs/;
/** The option of version 1.3, which has a loader hook. */
const IMPORTED_PRELOAD = /--import=data:\S*store-guard%2Fpreload\S*UNKNOWN_FILE_EXTENSION/;
/** A hook command that starts with `test ! -x`, which PowerShell does not know. */
const UNIX_ONLY_HOOK = /"command"\s*:\s*"test ! -x [^\n]*store-guard'? (hook|env)\b/;

/** Whether the text is a whole file as an earlier release wrote it. */
export function isEarlierFile(setting: Setting, text: string): boolean {
  const digest = crypto.createHash("sha256").update(text.replaceAll("\r\n", "\n")).digest("hex");
  return setting.type === "whole-file" && setting.earlier?.includes(digest) === true;
}

function drawbackOf(setting: Setting): string | undefined {
  const text = readTextIfFile(setting.file) ?? "";
  if (REQUIRED_PRELOAD.test(text))
    return `NODE_OPTIONS in ${setting.file} names a file in one home folder, so Node does not start under another`;
  if (IMPORTED_PRELOAD.test(text)) return `NODE_OPTIONS in ${setting.file} breaks ts-node on Node 22 and later`;
  if (UNIX_ONLY_HOOK.test(text)) return `the hook in ${setting.file} fails under PowerShell`;
  if (isEarlierFile(setting, text)) return `${setting.file} is from an earlier version, and does less than today's`;
  return undefined;
}

export function diagnoseEarlierForms(agent: Agent, site: Site): Diagnosis[] {
  const environment = agent.environment?.(site) ?? [];
  // A personal file comes first, because a NODE_OPTIONS that stops Node is the worst drawback.
  const settings = [
    ...environment.filter(({ isPersonal, type }) => isPersonal || type === "toml-server-env"),
    ...agent.hook(site),
  ];
  const drawbacks = new Set(settings.flatMap((setting) => drawbackOf(setting) ?? []));
  return [...drawbacks].map((drawback) => note("old settings", drawback, `Run: store-guard setup ${agent.name}`));
}
