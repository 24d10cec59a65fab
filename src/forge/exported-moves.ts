// A script counts as Forge's if it exports isLegalTransition. That function's answers are cached until a file changes.

import { type Cache, fingerprint, readTextEntry, writeEntry } from "../base/cache.ts";
import { objectFrom } from "../base/json/value.ts";
import { BUILD_ID } from "../base/package-files.ts";
import { versionOf } from "../base/paths.ts";
import { runtimeName } from "../base/runtime.ts";
import { TRACKED_ENTITIES } from "./entities.ts";
import { probeScript } from "./probe.ts";

interface ScriptExports {
  isLegalTransition?: (entity: string, field: string, from: unknown, to: string) => boolean;
  TRANSITION_MAP?: unknown;
}

export interface ExportedMoves {
  /** Forge's table. It gives the states their order, but only the function tells what is legal. */
  rows: unknown;
  states: string[];
  /** For each entity, a 1 or a 0 for each pair of states. */
  legal: Record<string, string>;
}

interface Saved {
  versions: [file: string, version: string][];
  moves?: ExportedMoves;
}

function tabulate({ isLegalTransition, TRANSITION_MAP: rows = {} }: ScriptExports): ExportedMoves | undefined {
  if (typeof isLegalTransition !== "function") return undefined;
  const states = [...new Set(JSON.stringify(rows).match(/[\w-]+/g))];
  const answers = (entity: string): string =>
    states.flatMap((from) => states.map((to) => (isLegalTransition(entity, "status", from, to) ? 1 : 0))).join("");
  return { rows, states, legal: Object.fromEntries(TRACKED_ENTITIES.map((entity) => [entity, answers(entity)])) };
}

/** Undefined for a program that is not Forge's script. */
export function exportedMoves(script: string, cache: Cache): ExportedMoves | undefined {
  // A script that one runtime cannot load must not go unrecognised by another.
  const name = `moves-${runtimeName()}-${fingerprint(script)}`;
  const key = `${BUILD_ID}${script}\0`;
  const saved = objectFrom(readTextEntry(cache, name, key)) as Saved | undefined;
  if (saved?.versions.every(([file, version]) => versionOf(file) === version)) return saved.moves;
  const { exports, files } = probeScript(script);
  const moves = tabulate(exports ?? {});
  const versions = files && [...files].map((file) => [file, versionOf(file)]);
  if (versions) writeEntry(cache, name, Buffer.from(key), Buffer.from(JSON.stringify({ versions, moves })));
  return moves;
}

/** Answers from the saved table, and asks the script itself about a state that the table lacks. */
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
