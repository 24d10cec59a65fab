// Good and bad stories are planted in one store. status lists exactly the bad ones, and its commands put them right.

import { expect, test } from "vitest";
import { runs } from "../support/arbitraries.ts";
import { ciSince, daysLater, filesOf, needsOf, succeed } from "../support/status.ts";
import { chooser, plant, STORIES } from "../support/stories/play.ts";
import { BAD_STORIES, GOOD_STORIES } from "../support/stories/stories.ts";

const { seed: firstSeed, numRuns } = runs(4);
const seeds = Array.from({ length: Math.ceil(numRuns) }, (_, index) => firstSeed + index);

function expectListed(plots, needs, isListed) {
  const named = (file) => `${file}: ${plots.find(({ inStore }) => inStore === file)?.name}`;
  const planted = plots.filter(isListed).map(({ inStore }) => inStore);
  expect(filesOf(needs).map(named)).toEqual(planted.sort().map(named));
}

function expectMended(project, plots) {
  const read = (file) => (project.has(file) ? JSON.parse(project.text(file)) : undefined);
  const byStory = (recordOf) => Object.fromEntries(plots.map((plot) => [`${plot.id}: ${plot.name}`, recordOf(plot)]));
  expect(byStory(({ inStore }) => read(`.forge/store/${inStore}`))).toEqual(byStory(({ expected }) => expected));
}

function confirmStatus({ project, plots, script }, choose) {
  const look = (when, options) => {
    const needs = needsOf(project, options);
    script.push(`# ${when}, status lists:`, ...needs.map(({ problem, command }) => `#   ${problem}: ${command}`));
    return needs;
  };
  const mend = (needs, options) => {
    for (const { command } of needs) succeed(project, command, options);
    expect(look("After those commands", options)).toEqual([]);
  };
  succeed(project, "git tag planted");
  const today = look("Today");
  expectListed(plots, today, ({ isBad, takesADay }) => isBad && !takesADay);

  const inAMonth = daysLater(31);
  const later = look("A month later", inAMonth);
  expectListed(plots, later, ({ isBad }) => isBad);

  const isMendedToday = choose([true, false]) && !plots.some(({ takesADay }) => takesADay);
  const when = isMendedToday ? {} : inAMonth;
  mend(isMendedToday ? today : later, when);
  expectMended(project, plots);

  succeed(project, "git add -A; git commit -q --allow-empty -m mended; git push -q origin main", when);
  for (const ref of ["first", "planted"]) succeed(project, ciSince(ref), when);
  expect(succeed(project, "store-guard status", when).stdout).toContain("Nothing needs you");
}

function playAndConfirm(names, choose, toRepeat) {
  const planted = plant(names, choose);
  try {
    confirmStatus(planted, choose);
  } catch (error) {
    error.message = `${toRepeat} npm run test:slow -- status/stories\n\n${planted.script.join("\n")}\n\n${error.message}`;
    throw error;
  }
}

test.each(seeds)("status lists exactly the bad stories, and mends them, with seed %i", (seed) => {
  const choose = chooser(seed);
  const some = (count, stories) => Array.from({ length: count }, () => choose(Object.keys(stories)));
  const names = [...some(5, GOOD_STORIES), ...some(8, BAD_STORIES)];
  playAndConfirm(names, choose, `PROPERTY_SEED=${seed} PROPERTY_SCALE=0.1`);
});

// One story by itself shows a fault more plainly than a seed does. EACH_STORY is a pattern for their names.
const { EACH_STORY } = process.env;
const chosenNames = Object.keys(STORIES).filter((name) => EACH_STORY && new RegExp(EACH_STORY).test(name));

test.each(chosenNames)("by itself: %s", (name) => {
  playAndConfirm([name], chooser(firstSeed + name.length), `PROPERTY_SEED=${firstSeed} EACH_STORY='^${name}$'`);
});
