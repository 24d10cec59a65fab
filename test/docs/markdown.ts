// Reads the manual: its pages, their console examples and their links.

import fs from "node:fs";
import { ROOT } from "../support/processes.ts";

export const PAGES = ["README.md", ...fs.readdirSync(`${ROOT}/docs`).map((name) => `docs/${name}`)];

export const readPage = (page) => fs.readFileSync(`${ROOT}/${page}`, "utf8");

const CONSOLE_FENCE = /^\s*(```+|~~~+)\s*console\b/;
const CLOSING_FENCE = /^\s*(```+|~~~+)\s*$/;
const SCENE_COMMENT = /^<!-- example: ([\w-]+) -->$/;

/** Splits a block into its commands, each with the lines shown below it. */
function stepsOf(lines, place) {
  if (!lines[0]?.startsWith("$ ")) throw new Error(`${place}: a console example must start with "$ " and a command`);
  const steps = [];
  for (const line of lines) {
    if (line.startsWith("$ ")) steps.push({ command: line.slice(2), shown: [] });
    else steps.at(-1).shown.push(line);
  }
  return steps;
}

/**
 * The console blocks of a page, in order. `scene` is the name in the comment `<!-- example: name -->` on the line
 * above a block, and is undefined where there is no such comment.
 */
export function consoleBlocks(page, text = readPage(page)) {
  const lines = text.split(/\r?\n/);
  return lines.flatMap((line, index) => {
    if (!CONSOLE_FENCE.test(line)) return [];
    const place = `${page}:${index + 1}`;
    const end = lines.findIndex((later, laterIndex) => laterIndex > index && CLOSING_FENCE.test(later));
    const scene = lines[index - 1]?.match(SCENE_COMMENT)?.[1];
    return [{ place, scene, steps: stepsOf(lines.slice(index + 1, end), place) }];
  });
}

const withoutCode = (text) => text.replace(/^```.*?^```$/gms, "");

/** The anchors that GitHub makes of a page's headings. */
export function anchorsOf(page) {
  const headings = withoutCode(readPage(page)).match(/(?<=^#+ ).*/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

/** The targets of a page's links within the repository. */
export function linksOf(page) {
  const targets = withoutCode(readPage(page)).match(/(?<=\]\()[^)]+(?=\))/g) ?? [];
  return targets.filter((target) => !target.startsWith("https://"));
}
