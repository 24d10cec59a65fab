import { print, STDOUT } from "../runtime/output.ts";
import { asFishScript, asPosixScript, asValues, guardSettings } from "../session/settings.ts";
import { type Invocation, printJson } from "./command.ts";

export function env({ switches, values }: Invocation): number {
  const settings = guardSettings(switches.has("audit"));
  if (switches.has("json")) printJson(asValues(settings, process.env));
  else print(STDOUT, `${(values.shell === "fish" ? asFishScript : asPosixScript)(settings).join("\n")}\n`);
  return 0;
}
