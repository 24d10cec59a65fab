// Runs recover, and throws unless it gives one of the stores that the scenario expects.

import { isDeepStrictEqual } from "node:util";
import { run } from "../processes.ts";
import { LATER_ID } from "./later-writes.ts";

function differences(expected, actual) {
  const names = [...new Set([...Object.keys(expected), ...Object.keys(actual)])];
  const shown = (content) => JSON.stringify(content) ?? "no file";
  return names
    .filter((name) => !isDeepStrictEqual(expected[name], actual[name]))
    .map((name) => `${name}\n  expected ${shown(expected[name])}\n  found    ${shown(actual[name])}`)
    .join("\n");
}

function guard(checkout, line, exitCodes = [0]) {
  const { code, stdout, stderr } = run(["store-guard", ...line.split(" "), "--json"], { cwd: checkout.root });
  if (!exitCodes.includes(code)) throw new Error(`store-guard ${line} exited ${code}.\n${stdout}${stderr}`);
  return JSON.parse(stdout);
}

function notedGuard(checkout, line) {
  checkout.note(`store-guard ${line} --json`);
  return guard(checkout, line);
}

/** The faults that scan finds. A broken link to or from the task of a later write is that write's doing. */
export function faultsOf(checkout) {
  return guard(checkout, "scan", [0, 2])
    .findings.filter(({ level }) => level === "fault")
    .map(({ file, rule, reason }) => `${file}: ${reason} [${rule}]`)
    .filter((fault) => !(fault.includes(LATER_ID) && fault.endsWith("[reference]")));
}

export function confirmNothingLost(checkout, when) {
  const before = checkout.readStore();
  const result = notedGuard(checkout, "recover --dry-run");
  const namesDamage = result.kept.some(({ reason }) => reason === "damage");
  if (result.changes.length > 0 || (result.outcome !== "nothing-lost" && !namesDamage))
    throw new Error(`recover finds lost work ${when}.\n${JSON.stringify(result)}`);
  const changed = differences(before, checkout.readStore());
  if (changed) throw new Error(`A dry run changed the store.\n${changed}`);
}

/**
 * `faults` are those that scan found before the wipe. With `isUndone`, the recovery is undone and made again.
 * Returns whether recover changed the store.
 */
export function confirmRecovery(checkout, { acceptable, faults, isUndone }) {
  const wiped = checkout.readStore();
  const result = notedGuard(checkout, "recover --yes");
  const report = JSON.stringify(result);
  const newFaults = faultsOf(checkout).filter((fault) => !faults.includes(fault));
  if (newFaults.length > 0) throw new Error(`recover left a new fault.\n${newFaults.join("\n")}\n${report}`);
  const after = checkout.readStore();
  if (!acceptable.some((store) => isDeepStrictEqual(store, after)))
    throw new Error(`The store is not as it was.\n${differences(acceptable.at(-1), after)}\n${report}`);
  if (isDeepStrictEqual(wiped, after)) return false;
  if (result.outcome !== "recovered" || !Number.isInteger(result.entry))
    throw new Error(`recover changed the store, but does not name its entry.\n${report}`);
  if (!isUndone) return true;

  notedGuard(checkout, "undo --yes");
  const notUndone = differences(wiped, checkout.readStore());
  if (notUndone) throw new Error(`undo did not take the recovery back.\n${notUndone}`);
  return confirmRecovery(checkout, { acceptable, faults });
}
