// Updates a view of the store as if a call had already run, so that later calls are judged on its result. A batch needs
// this for its next line, and the hook for the next command of a shell script. Nothing is written to the disk.

import { eventFolder, staysInFolder } from "../forge/entities.ts";
import { MISSING, NOT_KNOWN, type Stored } from "../store/source.ts";
import type { StoreView } from "../store/view.ts";
import type { Change } from "./change.ts";
import type { Verdict } from "./decide.ts";

interface Certainty {
  /** False if the call may not run, or may fail. The files that it would change then become unknown. */
  isCertain: boolean;
}

function assumeFileChanged(file: string, change: Change, store: StoreView, { isCertain }: Certainty): void {
  const { action, before, after, alsoRemoves, renamesTo } = change;
  // The real tool refuses to amend a record that is not there, so the store stays as it is.
  if (action === "amend" && !before.record && isCertain) return;
  const assume = (name: string, result: Stored): void => store.assume(name, isCertain ? result : NOT_KNOWN);
  assume(renamesTo ?? file, after ? { state: "found", record: after } : MISSING);
  if (alsoRemoves) assume(alsoRemoves, MISSING);
  if (renamesTo) assume(file, MISSING);
}

export function assumeRun({ call, change }: Verdict, store: StoreView, { isCertain }: Certainty): void {
  if (call.isDryRun) return;
  if (change?.action === "log") {
    // A progress log is not JSON, so a view always holds it as unreadable.
    if (change.file && isCertain)
      store.assume(change.file, { state: "unreadable", flaw: change.after ? undefined : "empty" });
    return;
  }
  const folder = change?.folder?.value;
  if (change?.action === "purge" && isCertain && staysInFolder(folder)) store.assumeEmptied(eventFolder(folder));
  else if (change?.file) assumeFileChanged(change.file, change, store, { isCertain });
  // It is not known which file the call changes, so every record becomes unknown.
  else store.forget();
}
