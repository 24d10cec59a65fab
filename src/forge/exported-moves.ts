// Learns which status moves the installed Forge allows, by asking the isLegalTransition function that its
// script exports. That export is also how the guard recognises Forge's script. Loading the script is slow, so
// the answers for every pair of statuses are cached until a file that the script read changes.

import { type Cache, fingerprint, readTextEntry, writeEntry } from "../base/cache.ts";
import { objectFrom } from "../base/json/value.ts";
import { versionOf } from "../base/paths.ts";
import { BUILD_ID, runtimeName } from "../base/runtime.ts";
import { ENTITIES_WITH_STATUS } from "./entities.ts";
import { probeScript } from "./probe.ts";

interface ScriptExports {
  isLegalTransition?: (entity: string, field: string, from: unknown, to: string) => boolean;
  TRANSITION_MAP?: unknown;
}

export interface ExportedMoves {
  /**
   * Forge's TRANSITION_MAP. It is used only to put statuses in order, since the function allows more moves than it
   * lists.
   */
  rows: unknown;
  /** Every word in that table. The names of the entities are among them, which does no harm. */
  states: string[];
  /** For each entity, a "1" or a "0" for each pair of states. A move is at index `from * states.length + to`. */
  legal: Record<string, string>;
}

interface CachedMoves {
  /** The files that the script read, each with its versionOf at that time. */
  versions: [file: string, version: string][];
  moves?: ExportedMoves;
}

function tabulate({ isLegalTransition, TRANSITION_MAP: rows = {} }: ScriptExports): ExportedMoves | undefined {
  if (typeof isLegalTransition !== "function") return undefined;
  const states = [...new Set(JSON.stringify(rows).match(/[\w-]+/g))];
  const answers = (entity: string): string =>
    states.flatMap((from) => states.map((to) => (isLegalTransition(entity, "status", from, to) ? 1 : 0))).join("");
  return { rows, states, legal: Object.fromEntries(ENTITIES_WITH_STATUS.map((entity) => [entity, answers(entity)])) };
}

/** Returns undefined for a program that is not Forge's script. */
export function exportedMoves(script: string, cache: Cache): ExportedMoves | undefined {
  // Each runtime has its own entry, because Bun, say, may fail to load a script that Node can load.
  const name = `moves-${runtimeName()}-${fingerprint(script)}`;
  const key = `${BUILD_ID}${script}\0`;
  const saved = objectFrom(readTextEntry(cache, name, key)) as CachedMoves | undefined;
  if (saved?.versions.every(([file, version]) => versionOf(file) === version)) return saved.moves;
  const { exports, files } = probeScript(script);
  const moves = tabulate(exports ?? {});
  const versions = files && [...files].map((file) => [file, versionOf(file)]);
  if (versions) writeEntry(cache, name, Buffer.from(key), Buffer.from(JSON.stringify({ versions, moves })));
  return moves;
}

/**
 * Returns a function that tells whether a move is legal. It loads the script only for a status that is not in the
 * table.
 */
export function legalityIn(
  script: string,
  { states, legal }: ExportedMoves,
): (entity: string, from: unknown, to: string) => boolean {
  let exports: ScriptExports | undefined;
  return (entity, from, to) => {
    const row = states.indexOf(from as string);
    const column = states.indexOf(to);
    if (row >= 0 && column >= 0) return legal[entity]?.[row * states.length + column] === "1";
    exports ??= probeScript(script).exports as ScriptExports;
    return exports.isLegalTransition?.(entity, "status", from, to) ?? true;
  };
}
