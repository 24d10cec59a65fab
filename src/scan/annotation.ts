// Writes a finding as a workflow command of GitHub Actions, which then shows the finding beside its file in a pull
// request.

import { escapeControls, withFullStop } from "../base/text/message.ts";
import type { ScanFinding } from "./findings.ts";

/** The characters that a workflow command takes only in percent encoding. */
const SPECIAL_IN_PROPERTY = /[%:,]/g;
const SPECIAL_IN_MESSAGE = /%/g;

function escaped(text: string, special: RegExp): string {
  return escapeControls(text).replace(special, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `file` is relative to the repository's top. */
export function annotation({ level, rule, reason, remedy }: ScanFinding, file: string): string {
  const command = level === "fault" ? "error" : "warning";
  const title = escaped(`store-guard: ${rule}`, SPECIAL_IN_PROPERTY);
  const message = escaped(`${withFullStop(reason)} ${remedy}`, SPECIAL_IN_MESSAGE);
  return `::${command} file=${escaped(file, SPECIAL_IN_PROPERTY)},title=${title}::${message}`;
}

/** GitHub's runner takes `##[` anywhere in a line for a command, so a record's text must not print it as it is. */
export function withoutCommands(line: string): string {
  return line.replaceAll("##[", "##\\u005b");
}
