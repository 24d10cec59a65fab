// Tells which moves between statuses are legal. The installed Forge's own function decides where the guard can load it.
// Otherwise the bundled table in schemas/transitions.json does.

import bundled from "../../schemas/transitions.json";
import { objectAt, stringsAt } from "../base/json.ts";
import type { EntityWithStatus } from "./entities.ts";
import { legalityIn, type Tool } from "./project.ts";

export interface Transitions {
  /** Where the answers come from, for messages. */
  source: string;
  isLegal(entity: EntityWithStatus, from: unknown, to: string): boolean;
  /**
   * The table of moves, as `{entity: {from: [to, …]}}`. It only puts statuses in order, since isLegal allows more
   * moves.
   */
  rows: unknown;
}

export const BUNDLED_TRANSITIONS: Transitions = {
  source: `the bundled table (Forge ${bundled.forgeVersions.first} to ${bundled.forgeVersions.last})`,
  rows: bundled.moves,
  isLegal(entity: EntityWithStatus, from: unknown, to: string): boolean {
    if (from === to) return true;
    if (bundled.finalStates.includes(from as string)) return false;
    return bundled.openToAll.includes(to) || stringsAt(bundled.moves, [entity, String(from)]).includes(to);
  },
};

const PATCHES_PER_MINOR = 1e4;
const PATCHES_PER_MAJOR = 1e8;

/** A number that sorts as the versions do, or NaN. A suffix such as `-beta.1` does not count. */
function versionRank(version: string): number {
  const [, major, minor, patch] = /^v?(\d+)\.(\d+)\.(\d+)(?:[-+].*)?$/.exec(version.trim()) ?? [];
  return Number(major) * PATCHES_PER_MAJOR + Number(minor) * PATCHES_PER_MINOR + Number(patch);
}

function minorRank(version: string): number {
  return Math.floor(versionRank(version) / PATCHES_PER_MINOR);
}

/**
 * Whether the bundled table holds for this version of Forge. The table was compared with a range of versions, and later
 * patch releases of the last one are assumed to keep it.
 */
export function bundledTableMatches(version: string): boolean {
  const { first, last } = bundled.forgeVersions;
  return versionRank(version) >= versionRank(first) && minorRank(version) <= minorRank(last);
}

/** Whether a Forge of this version has every field of the bundled schemas. */
export function hasBundledFields(version: string): boolean {
  return bundledTableMatches(version) && versionRank(version) >= versionRank(bundled.forgeVersions.last);
}

export function transitionsOf(tool: Tool | undefined): Transitions {
  if (!tool?.moves) return BUNDLED_TRANSITIONS;
  return { source: tool.file, rows: tool.moves.rows, isLegal: legalityIn(tool.file, tool.moves) };
}

/**
 * A setback is a status that records a rejection or a failure, such as `blocked`. Advice avoids setting one merely as a
 * way to another status.
 */
export function isSetback(state: string): boolean {
  return state.endsWith("-revision-required") || state === "blocked" || bundled.openToAll.includes(state);
}

/** One entity's statuses and the moves between them. */
export class StateMachine {
  readonly states: readonly string[];
  readonly #entity: EntityWithStatus;
  readonly #transitions: Transitions;
  /** The answers of `next`, which a batch asks for many thousands of times. */
  readonly #nextStates = new Map<string, readonly string[]>();

  /** `statuses` are those that the schema allows; where it lists none, the table's are taken. */
  constructor(entity: EntityWithStatus, transitions: Transitions, statuses: readonly string[]) {
    this.#entity = entity;
    this.#transitions = transitions;
    const rows = Object.keys(objectAt(transitions.rows, [entity]));
    this.states = statuses.length > 0 ? statuses : [...new Set(rows.flatMap((from) => [from, ...this.#row(from)]))];
  }

  isLegal(from: unknown, to: string): boolean {
    return this.#transitions.isLegal(this.#entity, from, to);
  }

  /** Lists the statuses that one legal move leads to. Those in the table's row for `from` come first. */
  next(from: string): readonly string[] {
    const known = this.#nextStates.get(from);
    if (known) return known;
    const ordered = new Set([...this.#row(from), ...this.states]);
    const next = [...ordered].filter((to) => to !== from && this.states.includes(to) && this.isLegal(from, to));
    this.#nextStates.set(from, next);
    return next;
  }

  /** Returns the shortest chain of legal moves, including both ends. It goes through a setback only if it has to. */
  route(from: string, to: string): string[] | undefined {
    return this.#search(from, to, (state) => state === to || !isSetback(state)) ?? this.#search(from, to, () => true);
  }

  /** Whether `status` is `earlier` or comes after it, when work goes forward with no setback. */
  isPast(status: string, earlier: string): boolean {
    return !isSetback(earlier) && this.#search(earlier, status, (state) => !isSetback(state)) !== undefined;
  }

  /** Whether this is a setback from which no legal moves lead back to the work, as `blocked` is for a task. */
  isDeadEnd(state: string): boolean {
    return isSetback(state) && this.states.every((to) => isSetback(to) || !this.route(state, to));
  }

  /** Searches breadth first. Iterating over a Map also visits the entries that are added meanwhile. */
  #search(from: string, to: string, mayEnter: (state: string) => boolean): string[] | undefined {
    const routes = new Map([[from, [from]]]);
    for (const [state, route] of routes) {
      if (state === to) return route;
      for (const next of this.next(state).filter(mayEnter)) if (!routes.has(next)) routes.set(next, [...route, next]);
    }
    return undefined;
  }

  #row(from: string): string[] {
    return stringsAt(this.#transitions.rows, [this.#entity, from]);
  }
}
