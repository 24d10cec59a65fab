import fs from "node:fs";
import { expect, test } from "vitest";
import { DEFAULT_LEVELS } from "../src/view/levels.ts";
import { ROOT } from "./support/processes.ts";

const read = (file) => fs.readFileSync(`${ROOT}/${file}`, "utf8");

test("each folder imports only from those before it in docs/architecture.md", () => {
  const table = read("docs/architecture.md").split("## Folders")[1].split("\n## ")[0];
  const order = [...table.matchAll(/^\| (.*?) \|/gm)].flatMap(([, cell]) => cell.match(/(?<=`)\w+(?=`)/g) ?? []);
  expect(order.toSorted()).toEqual(fs.readdirSync(`${ROOT}/src`).sort());
  const backwards = order.flatMap((folder, rank) =>
    fs.readdirSync(`${ROOT}/src/${folder}`).flatMap((name) => {
      const used = read(`src/${folder}/${name}`).match(/(?<="\.\.\/)\w+(?=\/)/g) ?? [];
      return used.filter((other) => order.indexOf(other) > rank).map((other) => `${folder}/${name} imports ${other}`);
    }),
  );
  expect(backwards).toEqual([]);
});

test("the config's schema and the docs list every rule", () => {
  const { properties } = JSON.parse(read("schemas/guard-config.schema.json")).properties.rules;
  expect(Object.keys(properties)).toEqual(Object.keys(DEFAULT_LEVELS));
  const documented = [...read("docs/rules.md").matchAll(/^\| `([\w-]+)` \| (block|warn) \|/gm)];
  expect(Object.fromEntries(documented.map(([, rule, level]) => [rule, level]))).toEqual(DEFAULT_LEVELS);
});
