import { print, STDOUT } from "../../base/output.ts";
import { toLines } from "../../base/text/escape.ts";
import { wrap } from "../../base/text/layout.ts";
import type { Colour } from "../../report/paint.ts";
import { paintFor } from "../../report/paint.ts";

export interface Diagnosis {
  name: string;
  /** Only a `problem` makes doctor fail. A `note` is about something optional. */
  status: "ok" | "note" | "problem";
  detail: string;
  remedy?: string;
}

export function fine(name: string, detail: string): Diagnosis {
  return { name, status: "ok", detail };
}

export function note(name: string, detail: string, remedy: string): Diagnosis {
  return { name, status: "note", detail, remedy };
}

export function problem(name: string, detail: string, remedy: string): Diagnosis {
  return { name, status: "problem", detail, remedy };
}

const COLOURS: Record<Diagnosis["status"], Colour> = { ok: "green", note: "yellow", problem: "red" };

export function printDiagnoses(diagnoses: readonly Diagnosis[]): void {
  const paint = paintFor(STDOUT);
  for (const { status, name, detail, remedy } of diagnoses) {
    const opening = status.padEnd(9) + `${name} `.padEnd(15);
    const text = toLines([
      ...wrap(detail, opening),
      ...(remedy ? wrap(remedy, "→ ".padStart(opening.length + 2)) : []),
    ]);
    print(STDOUT, paint(COLOURS[status], status) + text.slice(status.length));
  }
}
