// One line of doctor's report: what was checked, what was found, and what to do about it.

export interface Diagnosis {
  name: string;
  /** Only a `problem` makes doctor fail. A `note` is about something optional. */
  status: "ok" | "note" | "problem";
  detail: string;
  remedy?: string;
  /** Text that the remedy asks the user to put in a file. It is printed without wrapping, so that it can be copied. */
  toAdd?: string;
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
