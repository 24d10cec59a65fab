// Describes goose. It takes hooks from plugins, so the guard writes a small plugin: a manifest and a file of hooks.

import {
  type Agent,
  folderAt,
  HOOK_TIMEOUT_SECONDS,
  hookSetting,
  noticeSettings,
  type Setting,
  type Site,
} from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";
import { UNGUARDED_NOTICE } from "./hook-lines.ts";

export const goose: Agent = {
  name: "goose",
  title: "goose",
  triedMajor: 1,
  signs: [".goosehints", ".agents/plugins/store-guard"],
  eventKey: "event",
  event: "PreToolUse",
  folderKey: "working_dir",
  shellTools: ["shell", "developer__shell"],
  storeTool: "forge__store",
  fileTools: { write: writeTool("path", "content"), edit: editTool("path", "before", "after") },
  deniesBy: "exit-code",
  hook(site: Site): Setting[] {
    const plugin = `${folderAt(site, ".agents")}/plugins/store-guard`;
    const manifest = {
      name: "store-guard",
      version: "1.0.0",
      description: "Checks calls to Forge's store-cli before they run",
    };
    const hooksFile = `${plugin}/hooks/hooks.json`;
    return [
      hookSetting(goose, hooksFile, HOOK_TIMEOUT_SECONDS),
      ...noticeSettings(site, hooksFile, HOOK_TIMEOUT_SECONDS, { banner: UNGUARDED_NOTICE }),
      { type: "whole-file", file: `${plugin}/plugin.json`, text: `${JSON.stringify(manifest, null, 2)}\n` },
    ];
  },
  stillToDo: "Start a new goose session.",
};
