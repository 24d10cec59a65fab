// Random branches, merged and rebased by real git with and without the driver.
// PROPERTY_SCALE=100 runs a hundred times as many seeds.

import fs from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { runs } from "../support/arbitraries.ts";
import { teamProject } from "../support/git.ts";
import { randomBranches, STATUSES, serialOf } from "../support/random-branches.ts";

const STORE = ".forge/store/";
const CONFLICT = "conflict";

function commitText(branch, parent, before, after) {
  const removals = Object.keys(before).map((file) => `D ${STORE}${file}\n`);
  const additions = Object.entries(after).map(([file, record]) => {
    const text = `${JSON.stringify(record, null, 2)}\n`;
    return `M 644 inline ${STORE}${file}\ndata ${text.length}\n${text}`;
  });
  const header = `commit refs/heads/${branch}\ncommitter test <test@example.com> 1772452800 +0000\ndata 1\nx\nfrom ${parent}\n`;
  return header + removals.join("") + additions.join("");
}

function commitBranches(project, { base, main, work }) {
  const input = [
    commitText("base", "refs/heads/main^0", {}, base),
    commitText("ours", "refs/heads/base", base, main),
    commitText("first", "refs/heads/base", base, work[0]),
    commitText("second", "refs/heads/first", work[0], work[1]),
  ].join("");
  expect(project.sh("git fast-import --quiet --force", { input })).toMatchObject({ code: 0 });
}

/** Runs git, and returns each file's record or CONFLICT, with the version of the branch that git got to. */
function combine(project, operation, { base, main, work }) {
  const line = operation === "merge" ? "git checkout -qf ours^0; git merge second" : "git rebase ours second^0";
  const { code } = project.sh(line);
  const unmerged = code === 0 ? "" : project.sh("git ls-files --unmerged").stdout;
  expect(unmerged === "").toBe(code === 0);
  const store = {};
  for (const file of Object.keys({ ...base, ...main, ...work[0], ...work[1] })) {
    if (unmerged.includes(`${STORE}${file}\n`)) store[file] = CONFLICT;
    else if (project.has(STORE + file)) store[file] = parsed(project.text(STORE + file));
  }
  const isAtFirst = code !== 0 && operation === "rebase" && project.text(".git/rebase-merge/msgnum").trim() === "1";
  if (code !== 0) project.sh(`git ${operation} --abort`);
  return { isClean: code === 0, store, sides: [main, work[isAtFirst ? 0 : 1]] };
}

/** A merge by lines can leave text that is no JSON. Such a file counts as lost. */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const fieldsOf = ({ summaries, ...fields } = {}) => ({ ...fields, ...summaries });
const recordsOf = (store) => Object.values(store).filter((record) => record && record !== CONFLICT);
const findRecord = (store, serial) => recordsOf(store).find((record) => serialOf(record) === serial);

function keepsListChange(before, after, result) {
  const keepsMembers = [...before, ...after].every(
    (id) => before.includes(id) === after.includes(id) || result.includes(id) === after.includes(id),
  );
  const ids = before.filter((id) => after.includes(id) && result.includes(id));
  const isSwapped = (list, one, other) => list.indexOf(one) > list.indexOf(other);
  const keepsOrder = ids.every((one, index) =>
    ids.slice(index + 1).every((other) => !isSwapped(after, one, other) || isSwapped(result, one, other)),
  );
  return keepsMembers && keepsOrder && new Set(result).size === result.length;
}

function keepsChange(field, before, after, result) {
  if (field === "taskIds") return keepsListChange(before, after, result);
  if (field === "status") return STATUSES.indexOf(result) >= STATUSES.indexOf(after);
  return isDeepStrictEqual(result, after);
}

/** What is wrong with the files that git took as merged. After a conflict, a record may be waiting in that conflict. */
function damageIn({ isClean, store, sides }, { base, work }) {
  const damage = [];
  for (const serial of new Set([base, ...sides].flatMap(recordsOf).map(serialOf))) {
    const before = findRecord(base, serial);
    const versions = sides.map((side) => findRecord(side, serial));
    const changed = versions.filter((version) => version && !isDeepStrictEqual(version, before));
    const isDeleted = before !== undefined && versions.includes(undefined);
    const result = findRecord(store, serial);
    if (isClean && isDeleted && result) damage.push(`${serial} is back`);
    // A branch may make the same change as main, and rightly delete the record in its next commit.
    const wasChangedFirst = ![before, undefined].some((version) =>
      isDeepStrictEqual(findRecord(work[0], serial), version),
    );
    const isRightlyGone = isDeleted && (changed.length === 0 || wasChangedFirst);
    if (isClean && !result && !isRightlyGone) damage.push(`${serial} is lost`);
    if (!result) continue;
    for (const [field, value] of Object.entries(fieldsOf(result))) {
      const isOwn = [before, ...versions].some((version) => isDeepStrictEqual(fieldsOf(version)[field], value));
      if (!isOwn && field !== "taskIds") damage.push(`${serial} has a foreign ${field}`);
    }
    for (const [field, after] of changed.flatMap((version) => Object.entries(fieldsOf(version)))) {
      const old = fieldsOf(before)[field];
      if (!isDeepStrictEqual(old, after) && !keepsChange(field, old, after, fieldsOf(result)[field]))
        damage.push(`${serial} has lost a change to ${field}`);
    }
  }
  return damage;
}

const { seed: firstSeed, numRuns } = runs(4);
const project = teamProject();
project.sh("git config core.hooksPath /dev/null; git config gc.auto 0");
const attributesFile = project.at(".git/info/attributes");
const attributes = fs.readFileSync(attributesFile, "utf8");

test.each(Array.from({ length: numRuns }, (_, index) => firstSeed + index))(
  "seed %i: the driver mixes no records, drops no change, and stops only where git alone stops or does damage",
  (seed) => {
    const branches = randomBranches(seed);
    project.sh("git checkout -qf main");
    commitBranches(project, branches);
    for (const operation of ["merge", "rebase"]) {
      fs.writeFileSync(attributesFile, "");
      const plain = combine(project, operation, branches);
      fs.writeFileSync(attributesFile, attributes);
      const guarded = combine(project, operation, branches);
      expect(damageIn(guarded, branches), operation).toEqual([]);
      if (plain.isClean && damageIn(plain, branches).length === 0)
        expect(guarded.store, operation).toSatisfy((store) => !Object.values(store).includes(CONFLICT));
    }
  },
);
