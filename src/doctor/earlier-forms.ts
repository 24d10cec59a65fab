// Finds settings that an earlier release wrote into a project. They still guard the store, but each has a drawback for
// teammates or in containers, which running setup again removes.

import crypto from "node:crypto";
import type { Agent, Setting, Site } from "../agents/agent.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { type Diagnosis, note } from "./diagnosis.ts";

/** A `--require` of the preload's stub, whose path is in one user's home folder. */
const REQUIRED_PRELOAD = /--require=[^\n]*store-guard[^/\n]*\/preload-\w+\.cjs/;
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
  if (UNIX_ONLY_HOOK.test(text)) return `the hook in ${setting.file} fails under PowerShell`;
  if (isEarlierFile(setting, text))
    return `${setting.file} does not warn a teammate who lacks store-guard that the store is unguarded`;
  return undefined;
}

export function diagnoseEarlierForms(agent: Agent, site: Site): Diagnosis[] {
  const environment = agent.environment?.(site) ?? [];
  // A personal file comes first, because a NODE_OPTIONS that stops Node is the worst drawback.
  const settings = [...environment.filter(({ isPersonal }) => isPersonal), ...agent.hook(site)];
  const drawbacks = new Set(settings.flatMap((setting) => drawbackOf(setting) ?? []));
  return [...drawbacks].map((drawback) => note("old settings", drawback, `Run: store-guard setup ${agent.name}`));
}
