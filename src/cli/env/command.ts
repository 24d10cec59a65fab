import { print, STDOUT } from "../../base/output.ts";
import { type Invocation, printJson } from "../command.ts";
import { asFishScript, asPosixScript, asValues, guardSettings } from "./settings.ts";

export function env({ switches, values }: Invocation): number {
  const settings = guardSettings(switches);
  if (switches.has("json")) printJson(asValues(settings, process.env));
  else print(STDOUT, `${(values.shell === "fish" ? asFishScript : asPosixScript)(settings).join("\n")}\n`);
  return 0;
}
