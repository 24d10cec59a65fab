// Runs console examples through the built shims, and gives what the manual shows beside what was printed.

import os from "node:os";
import { ENV } from "../support/processes.ts";
import { SCENES } from "./scenes.ts";

/** Applied to both sides: dates and times of day, and the ids of commits as the guard prints them. */
function withoutTimesAndIds(text) {
  return text
    .replace(/\b\d{4}-\d\d-\d\d \d\d:\d\d\b/g, "<date and time>")
    .replace(/\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d\d-\d\d\b/g, "<day>")
    .replace(/(?<=\bcommit )[0-9a-f]{12}\b/g, "<id>");
}

/** The manual's reader is the user dev, whose home folder is written as ~. */
function linesPrinted({ project, env }, command) {
  const { stdout } = project.run(["sh", "-c", `exec 2>&1\n${command}`], { env });
  const output = stdout.replaceAll(env.HOME ?? ENV.HOME, "~").replaceAll(`, ${os.userInfo().username}, `, ", dev, ");
  return output === "" ? [] : output.replace(/\n$/, "").split("\n");
}

const transcript = (command, lines) => withoutTimesAndIds([`$ ${command}`, ...lines].join("\n"));

/** Runs blocks that name one scene, in order and in one project. */
export function replay(blocks) {
  const [{ place, scene }] = blocks;
  if (!Object.hasOwn(SCENES, scene)) {
    throw new Error(`${place}: put <!-- example: NAME --> above this block, naming a scene of test/docs/scenes.ts`);
  }
  const prepared = SCENES[scene]();
  const steps = blocks.flatMap((block) => block.steps);
  return {
    shown: steps.map((step) => transcript(step.command, step.shown)).join("\n"),
    printed: steps.map((step) => transcript(step.command, linesPrinted(prepared, step.command))).join("\n"),
  };
}
