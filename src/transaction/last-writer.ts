// Tells whether a path is as a transaction left it, or another program has changed it since. A rollback asks this for
// each path, because editors and git take no lock, and their changes must not be rolled back with the transaction's.

import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { isSameContent } from "../store/file-change.ts";
import { isNotedStamp, type PathNote, sizeInStamp, stampOf, UNKNOWN_STAMP } from "./file-state.ts";
import { type KilledJournal, timeOfLastActivity } from "./killed-journal.ts";

/** Who last changed a path. */
export type LastWriter = "transaction" | "other" | "unsure";

export type LastWriterTest = (file: string, note: PathNote) => LastWriter;

/** A single rename or removal sets the time of the file and that of its folder. The two are at most this far apart. */
const SAME_OPERATION_MS = 2;
/** A killed writer's child may go on writing. A write this soon after the writer's last activity is taken for its own. */
const CHILD_WRITE_MS = 2000;

/** The test for a transaction that this process has just run. It is never unsure. */
export function lastWriterWhileRunning(file: string, { stamp, previousStamp, wrote }: PathNote): LastWriter {
  if (stamp === UNKNOWN_STAMP) return "transaction";
  const stampNow = stampOf(linkStatOf(file));
  // If the transaction's latest change failed, the path still has the previous stamp.
  if (stampNow !== stamp) return stampNow === previousStamp ? "transaction" : "other";
  // An edit of the same size within one tick of the clock leaves the stamp as it was, so the content is compared too.
  return !wrote || isSameContent(wrote, readBytesIfFile(file)) ? "transaction" : "other";
}

/** A path's stamp as a journal of the first format has it. */
function digestOf(file: string, stats: fs.Stats | undefined): string {
  if (stats?.isSymbolicLink()) return `link ${fs.readlinkSync(file)}`;
  return stats?.isFile() ? crypto.createHash("sha256").update(fs.readFileSync(file)).digest("base64") : stampOf(stats);
}

/** When a path was last written. For a path that is gone, this is when its folder last gained or lost a name. */
function modifiedAt(file: string): number {
  return linkStatOf(file)?.mtimeMs ?? modifiedAt(path.dirname(file));
}

/**
 * Returns the test for a transaction whose process was killed, perhaps days ago.
 *
 * That a file holds what the transaction wrote is not enough. The user may have committed the half-done change, and git
 * may have checked it out again since, so that a rollback would take back committed work. A path therefore counts as
 * the transaction's only if it has the very stamp that was noted, or if it has not changed since the writer died.
 */
export function lastWriterAfterKill(store: string, journal: KilledJournal): LastWriterTest {
  const lastActivity = timeOfLastActivity(store, journal);
  const judgeByTime = (file: string, slackMs: number): LastWriter =>
    modifiedAt(file) <= lastActivity + slackMs ? "transaction" : "unsure";

  return (file, note) => {
    const stats = linkStatOf(file);
    if (stats?.isDirectory()) return "transaction";
    if (note.stamp === UNKNOWN_STAMP) return judgeByTime(file, CHILD_WRITE_MS);
    if (journal.hasDigests)
      return isNotedStamp(note, digestOf(file, stats)) ? judgeByTime(file, CHILD_WRITE_MS) : "other";
    // Every missing file has the same stamp, whoever removed it.
    if (!stats) return isNotedStamp(note, stampOf(stats)) ? judgeByTime(file, SAME_OPERATION_MS) : "other";
    if (isNotedStamp(note, stampOf(stats))) return "transaction";
    // A copy or a checkout of the transaction's file has a new stamp, but the same size.
    const hasNotedSize = [note.stamp, note.previousStamp].some((stamp) => sizeInStamp(stamp) === stats.size);
    return hasNotedSize ? "unsure" : "other";
  };
}
