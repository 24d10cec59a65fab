// A finding as a workflow command of GitHub Actions, which shows it on its file.
import { escapeControls } from "../base/text/escape.ts";
import { withFullStop } from "../base/text/phrases.ts";
import type { ScanFinding } from "./remedies.ts";

function escaped(text: string, special: RegExp): string {
  return escapeControls(text).replace(special, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `file` is relative to the repository. */
export function annotation({ level, rule, reason, remedy }: ScanFinding, file: string): string {
  const properties = `file=${escaped(file, /[%:,]/g)},title=${escaped(`store-guard: ${rule}`, /[%:,]/g)}`;
  return `::${level === "fault" ? "error" : "warning"} ${properties}::${escaped(`${withFullStop(reason)} ${remedy}`, /%/g)}`;
}

/** The runner takes ##[ anywhere in a line for a command. */
export function withoutCommands(line: string): string {
  return line.replaceAll("##[", "##\\u005b");
}
