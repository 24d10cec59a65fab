import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_LEVELS } from "../src/check/config.ts";
import { QUICK_FILES } from "../vitest.config.js";
import { ROOT } from "./support/processes.ts";

const read = (file) => fs.readFileSync(`${ROOT}/${file}`, "utf8");

/** For each file in src/, the files that it imports, whether for code or only for types. */
const importsByFile = new Map(
  fs
    .readdirSync(`${ROOT}/src`, { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => {
      const specifiers = read(`src/${file}`).match(/(?<=")\.\.?\/[^"]+\.ts(?=")/g) ?? [];
      return [file, specifiers.map((specifier) => path.join(path.dirname(file), specifier))];
    }),
);

test("each folder imports only from those before it in docs/architecture.md", () => {
  const table = read("docs/architecture.md").split("## Folders")[1].split("\n## ")[0];
  const order = [...table.matchAll(/^\| (.*?) \|/gm)].flatMap(([, cell]) => cell.match(/(?<=`)\w+(?=`)/g) ?? []);
  const folders = fs.readdirSync(`${ROOT}/src`).filter((name) => !name.endsWith(".ts"));
  expect(order.toSorted()).toEqual(folders.sort());
  const files = [...importsByFile.keys()].filter((file) => file.includes("/"));
  const rank = (file) => order.indexOf(file.split("/")[0]);
  const backwards = files.flatMap((file) =>
    importsByFile
      .get(file)
      .filter((used) => rank(used) > rank(file))
      .map((used) => `${file} imports ${used}`),
  );
  expect(backwards).toEqual([]);
});

test("no files import each other in a circle, even for types", () => {
  const circles = [];
  const finished = new Set();
  const visit = (file, importers) => {
    if (importers.includes(file)) {
      circles.push([...importers.slice(importers.indexOf(file)), file].join(" imports "));
    } else if (!finished.has(file)) {
      for (const used of importsByFile.get(file)) visit(used, [...importers, file]);
      finished.add(file);
    }
  };
  for (const file of importsByFile.keys()) visit(file, []);
  expect(circles).toEqual([]);
});

test("the config's schema and the docs list every rule", () => {
  const { properties } = JSON.parse(read("schemas/guard-config.schema.json")).properties.rules;
  expect(Object.keys(properties)).toEqual(Object.keys(DEFAULT_LEVELS));
  const documented = [...read("docs/rules.md").matchAll(/^\| `([\w-]+)` \| (block|warn) \|/gm)];
  expect(Object.fromEntries(documented.map(([, rule, level]) => [rule, level]))).toEqual(DEFAULT_LEVELS);
});

// A test file that is renamed would otherwise move to the slow suite unnoticed.
test("every file and folder of the quick suite exists", () => {
  const paths = QUICK_FILES.map((glob) => glob.replace("/*.test.ts", ""));
  expect(paths.filter((name) => !fs.existsSync(`${ROOT}/${name}`))).toEqual([]);
});
