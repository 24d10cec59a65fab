import { isFailure } from "../../base/failure.ts";
import { print, STDOUT } from "../../base/output.ts";
import { toLines } from "../../base/text/escape.ts";
import { wrap } from "../../base/text/layout.ts";
import { counted } from "../../base/text/phrases.ts";
import { type Colour, paintFor } from "../../report/paint.ts";
import { type Invocation, openProject, printJson, printLines } from "../command.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { tryHooks } from "./hooks.ts";
import { examineSetup } from "./setup.ts";
import { tryLoginShell, tryPreload, tryShim } from "./trials.ts";

const COLOURS: Record<Diagnosis["status"], Colour> = { ok: "green", note: "yellow", problem: "red" };

function printDiagnoses(diagnoses: readonly Diagnosis[]): void {
  const paint = paintFor(STDOUT);
  for (const { status, name, detail, remedy } of diagnoses) {
    const opening = status.padEnd(9) + name.padEnd(13);
    const text = toLines([
      ...wrap(detail, opening),
      ...(remedy ? wrap(remedy, "→ ".padStart(opening.length + 2)) : []),
    ]);
    print(STDOUT, paint(COLOURS[status], status) + text.slice(status.length));
  }
}

function conclusion(problems: number, preload: Diagnosis): string[] {
  if (problems > 0) return [`Not protected: ${counted(problems, "problem")}.`];
  if (preload.status === "ok") return ["Protected: bad calls are blocked, by name and by path."];
  return [
    "Protected: the shim is first on PATH and blocks bad calls.",
    "Calls by path, which Forge's workflows make, need the preload or a hook.",
  ];
}

export async function doctor({ switches }: Invocation): Promise<number> {
  const { view, tool } = openProject();
  const setup = examineSetup(view, tool);
  const [shim, preload, ...optional] = await Promise.all([
    tryShim(),
    tryPreload(view.project, isFailure(tool) ? undefined : tool),
    tryLoginShell(),
    tryHooks(view.project),
  ]);
  const checks = [...setup, ...shim, preload, ...optional.flat()];
  const problems = checks.filter(({ status }) => status === "problem").length;
  if (switches.has("json")) printJson({ protected: problems === 0, checks });
  else {
    printDiagnoses(checks);
    printLines(["", ...conclusion(problems, preload)]);
  }
  return problems === 0 ? 0 : 1;
}
