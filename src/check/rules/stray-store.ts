// The rule `stray-store`: the call would write to a store that is not the project's.

import { CONFIG_FILE, followsConfig } from "../../forge/project.ts";
import type { Change, Finding } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

export function strayStore({ action, kind, isDirect }: Change, { project }: ProjectView): Finding[] {
  const { root, cwd, store, configProblem } = project;
  if (isDirect || (action !== "replace" && action !== "log")) return [];
  if (root === undefined) {
    return [
      {
        reason: `there is no Forge project (${CONFIG_FILE}) at or above ${cwd}, so this call writes to a stray store, ${store}.`,
      },
    ];
  }
  if (!configProblem || !followsConfig(kind)) return [];
  return [
    { reason: `${root}/${CONFIG_FILE} ${configProblem}, so this call ignores paths.store and writes to ${store}.` },
  ];
}
