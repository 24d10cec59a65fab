// Leaves a note of the changes that an allowed tool use will make. The hook runs before the tool does, and the user may
// still decline it, so the note becomes an entry only when a later process finds that the changes have happened.

import path from "node:path";
import { debugFault, printWarnings } from "../../base/output.ts";
import { firstUnwritable } from "../../base/paths.ts";
import { commandText, messageOf } from "../../base/text/message.ts";
import { authorInHook } from "../../history/author.ts";
import { type ForeseenCall, forgetWaitingRemovals, noteEdit } from "../../transaction/edit-notes.ts";
import type { Caller, ToolUse } from "../payload.ts";
import type { ForeseenChanges } from "./foreseen.ts";

/** The history shows the tool and the files that it changes. It has none of a shell command's text, which may hold secrets. */
function describe(
  { tool }: Caller,
  { cwd = "/" }: ToolUse,
  store: string,
  { changes }: Pick<ForeseenCall, "changes">,
): string {
  return commandText([tool, ...changes.map(({ file }) => path.relative(cwd, `${store}/${file}`))]);
}

/** A note that cannot be written never stops the tool call. */
export function noteAllowed(use: ToolUse, caller: Caller, foreseen: ForeseenChanges): void {
  try {
    // If a wipe removes a file that an earlier note expects to go, that must not be recorded as the earlier command's
    // work.
    for (const store of foreseen.storesAtRisk) forgetWaitingRemovals(store);
  } catch (error) {
    debugFault(error);
  }
  for (const [store, changes] of foreseen.byStore()) {
    try {
      noteEdit(store, authorInHook(caller, process.env), {
        ...changes,
        command: describe(caller, use, store, changes),
      });
    } catch (error) {
      // In a read-only store the edit itself will fail, and its tool will say so.
      if (firstUnwritable(changes.changes.map(({ file }) => `${store}/${file}`))) debugFault(error);
      else
        printWarnings([
          `this edit could not be recorded (${messageOf(error)}), so the history will show it as made outside the guard, with no author.`,
        ]);
    }
  }
}
