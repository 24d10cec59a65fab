import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/processes.ts";
import { anchorsOf, consoleBlocks, linksOf, PAGES, readPage } from "./markdown.ts";
import { replay } from "./replay.ts";
import { SCENES } from "./scenes.ts";

// The blocks of one page that name the same scene tell one story, so they share a project.
for (const page of PAGES) {
  const blocks = consoleBlocks(page);
  for (const scene of new Set(blocks.map((block) => block.scene))) {
    const story = blocks.filter((block) => block.scene === scene);
    test(`${story[0].place} shows what the commands print (${scene})`, () => {
      const { shown, printed } = replay(story);
      expect(printed).toBe(shown);
    });
  }
}

test("an example that names no scene, or an unknown one, fails", () => {
  const example = "```console\n$ true\n```";
  for (const above of ["Some text", "<!-- example: no-such-scene -->"]) {
    expect(() => replay(consoleBlocks("page.md", `${above}\n${example}`))).toThrow("page.md:2: put <!-- example");
  }
});

test.each([
  ["a changed word", "echo is not legal", "is not allowed"],
  ["a line that is not shown", "echo one; echo two >&2", "one"],
  ["a line that is not printed", "echo one", "one\ntwo"],
])("an example with %s differs", (_, command, output) => {
  const page = `<!-- example: draft -->\n\`\`\`console\n$ ${command}\n${output}\n\`\`\``;
  const { shown, printed } = replay(consoleBlocks("page.md", page));
  expect(printed).not.toBe(shown);
});

test("every scene is used", () => {
  const used = new Set(PAGES.flatMap((page) => consoleBlocks(page)).map(({ scene }) => scene));
  expect(Object.keys(SCENES).filter((scene) => !used.has(scene))).toEqual([]);
});

test.each(PAGES)("the links of %s lead to files and headings that exist", (page) => {
  const broken = linksOf(page).filter((link) => {
    const [file, anchor] = link.split("#");
    const target = file ? path.join(path.dirname(page), file) : page;
    if (!fs.existsSync(path.join(ROOT, target))) return true;
    return anchor !== undefined && !anchorsOf(target).includes(anchor);
  });
  expect(broken).toEqual([]);
});

test("no table is cut in two by a blank line", () => {
  const isCut = (page) => /\|\n\n\|.*\n(?!\|-)/.test(readPage(page));
  expect(PAGES.filter(isCut)).toEqual([]);
});
