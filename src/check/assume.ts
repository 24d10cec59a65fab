// Lets later calls be judged as if an earlier one had already run.

import { eventFolder, staysInFolder } from "../forge/entities.ts";
import { MISSING, NOT_KNOWN } from "../store/source.ts";
import type { StoreView } from "../store/view.ts";
import type { Verdict } from "./decide.ts";

/** Where it is not certain that the call runs and succeeds, what it touches becomes unknown instead. */
export function assumeRun({ call, change }: Verdict, store: StoreView, isCertain: boolean = true): void {
  if (call.isDryRun) return;
  if (change?.action === "log") {
    if (change.file && isCertain)
      store.assume(change.file, { state: "unreadable", flaw: change.after ? undefined : "empty" });
    return;
  }
  const folder = change?.folder?.value;
  if (change?.action === "purge" && isCertain && staysInFolder(folder)) store.assumeEmptied(eventFolder(folder));
  else if (!change?.file) store.forget();
  else if (change.action !== "amend" || change.before.record || !isCertain) {
    const { file, after, alsoRemoves, renamesTo } = change;
    const result = after ? ({ state: "found", record: after } as const) : MISSING;
    store.assume(renamesTo ?? file, isCertain ? result : NOT_KNOWN);
    for (const gone of [alsoRemoves, renamesTo && file]) if (gone) store.assume(gone, isCertain ? MISSING : NOT_KNOWN);
  }
}
