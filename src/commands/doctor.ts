import type { Diagnosis } from "../doctor/diagnosis.ts";
import { tryHooks } from "../doctor/hooks.ts";
import { examineSetup } from "../doctor/setup.ts";
import { tryLoginShell, tryPreload, tryShim } from "../doctor/trials.ts";
import { type Colour, paintFor } from "../report/paint.ts";
import { isFailure } from "../runtime/failure.ts";
import { print, STDOUT } from "../runtime/output.ts";
import { toLines } from "../text/escape.ts";
import { wrap } from "../text/layout.ts";
import { counted } from "../text/phrases.ts";
import { type Invocation, openWorkplace, printJson, printLines } from "./command.ts";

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

export async function doctor({ switches }: Invocation): Promise<number> {
  const { view, tool } = openWorkplace();
  const setup = examineSetup(view, tool);
  const trials = await Promise.all([
    tryShim(),
    tryPreload(view.project, isFailure(tool) ? undefined : tool),
    tryLoginShell(),
    tryHooks(view.project),
  ]);
  const checks = [...setup, ...trials.flat()];
  const problems = checks.filter(({ status }) => status === "problem").length;
  if (switches.has("json")) printJson({ protected: problems === 0, checks });
  else {
    printDiagnoses(checks);
    printLines([
      "",
      problems === 0
        ? "Protected: the shim is first on PATH and blocks bad calls."
        : `Not protected: ${counted(problems, "problem")}.`,
    ]);
  }
  return problems === 0 ? 0 : 1;
}
