// Sends calls through store-guard batch.
import { shellLine } from "../../src/base/text.ts";

export const asText = (calls) => calls.map((argv) => `${shellLine(argv)}\n`).join("");
export const batch = (project, calls, flags = [], env = {}) =>
  project.guard(["batch", "-", ...flags], { input: asText(calls), env });
