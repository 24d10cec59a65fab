// Describes forge-cli, Forge's own agent. It is built on pi, and loads the same extension.

import type { Agent } from "./agent.ts";
import { pi } from "./pi.ts";

export const forgeCli: Agent = {
  ...pi,
  name: "forge-cli",
  title: "forge-cli",
  triedMajor: 1,
  signs: [".pi/forge-cli"],
  programs: { names: ["forge", "forgecli", "4ge"], folder: "forgecli" },
  directCommand: "forge store",
  storeTool: "forge_store",
  stillToDo: "Start a new forge-cli session.",
};
