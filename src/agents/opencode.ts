// Describes OpenCode. The guard writes a plugin for it, which sets up the environment and calls the hook.

import path from "node:path";
import type { Agent, Setting, Site } from "./agent.ts";
import { extensionStart } from "./extension.ts";
import { editTool, patchTool, writeTool } from "./file-tools.ts";

/** The part of the plugin that follows `extensionStart`, and that connects its functions to OpenCode's events. */
const REGISTRATION = `
export const StoreGuard = async ({ client, directory }) => {
  const notice = addShimAndPreload();
  // The full-screen interface hides stderr, and a run without that interface shows no toast.
  if (notice) console.error(notice);
  let isToastDue = Boolean(notice);
  return {
    "chat.message": async () => {
      if (isToastDue) client.tui.showToast({ body: { message: notice, variant: "warning" } }).catch(() => {});
      isToastDue = false;
    },
    "shell.env": async ({ sessionID }, { env }) => void Object.assign(env, author("opencode", sessionID)),
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const reason = reasonToDeny(tool, args, directory, sessionID);
      if (reason) throw new Error(reason);
    },
  };
};
`;

export const opencode: Agent = {
  name: "opencode",
  title: "OpenCode",
  triedMajor: 1,
  signs: [".opencode", "opencode.json"],
  eventKey: "event",
  event: "tool.execute.before",
  folderKey: "cwd",
  subfolderKey: "workdir",
  shellTools: ["bash"],
  storeTool: "forge_store",
  fileTools: {
    write: writeTool("filePath", "content"),
    edit: editTool("filePath", "oldString", "newString", "replaceAll"),
    apply_patch: patchTool("patchText"),
  },
  matchesLoosely: true,
  deniesBy: "exit-code",
  hook(site: Site): Setting[] {
    const { root, home, env } = site;
    const folder = root ? `${root}/.opencode` : path.resolve(env.XDG_CONFIG_HOME || `${home}/.config`, "opencode");
    return [
      {
        type: "whole-file",
        file: `${folder}/plugins/store-guard.js`,
        text: extensionStart(opencode, site) + REGISTRATION,
      },
    ];
  },
  // The plugin sets up the environment when it is loaded, so no further settings are needed.
  environment: () => [],
  looksUpwards: true,
  givesShims: true,
  stillToDo: "Start a new OpenCode session.",
};
