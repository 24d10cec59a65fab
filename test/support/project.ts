// Scratch Forge projects. They hold the real store-cli when FORGE_CHECKOUT names a clone of Forge, else the stand-in.

import fs from "node:fs";
import path from "node:path";
import { ROOT, run, SHIMS, scratchFolder, start } from "./processes.ts";
import { bug, feature, inStore, sprint, task } from "./records.ts";

export const REAL_FORGE = process.env.FORGE_CHECKOUT && path.resolve(process.env.FORGE_CHECKOUT, "forge");
export const TOOL = ".forge/tools/store-cli.cjs";
export const TOOL_IN_USE = REAL_FORGE
  ? "Forge's real store-cli, from FORGE_CHECKOUT"
  : "the stand-in store-cli (set FORGE_CHECKOUT to a clone of Forge for the real one)";

function installForge(folder) {
  const copy = (from, to) => fs.cpSync(from, path.join(folder, to), { recursive: true });
  let version = "1.6.16";
  if (REAL_FORGE) {
    for (const part of ["tools/store-cli.cjs", "tools/store.cjs", "tools/lib", "schemas"])
      copy(path.join(REAL_FORGE, part), part);
    ({ version } = JSON.parse(fs.readFileSync(path.join(REAL_FORGE, ".claude-plugin/plugin.json"), "utf8")));
  } else {
    copy(path.join(ROOT, "test/stand-in"), "tools");
    copy(path.join(ROOT, "schemas/transitions.json"), "tools/transitions.json");
    copy(path.join(ROOT, "schemas"), "schemas");
  }
  fs.writeFileSync(path.join(folder, "tools/package.json"), '{"type":"commonjs"}');
  fs.writeFileSync(path.join(folder, "tools/.forge-tools-version"), JSON.stringify({ version }));
}

const STARTING_FILES = {
  ".forge/config.json": { paths: { store: ".forge/store" } },
  "sub/.keep": "",
  ...inStore({ "sprints/S1": sprint(), "tasks/T1": task(), "bugs/B1": bug(), "features/F1": feature() }),
};

/**
 * Makes a project whose store has sprint S1, task T1, bug B1 and feature F1, and then writes `files` in it.
 * `files` maps each path to its content. An object is saved as JSON, and null removes the file or folder.
 */
export function makeProject(files = {}, folder = "team/my project") {
  const root = scratchFolder(folder);
  const at = (name) => path.resolve(root, name);
  const here = (options = {}) => ({ ...options, cwd: at(options.cwd ?? ".") });
  const project = {
    root,
    at,
    put(more) {
      for (const [name, content] of Object.entries(more)) {
        if (content === null) fs.rmSync(at(name), { recursive: true, force: true });
        else {
          fs.mkdirSync(path.dirname(at(name)), { recursive: true });
          const isText = typeof content === "string" || Buffer.isBuffer(content);
          fs.writeFileSync(at(name), isText ? content : `${JSON.stringify(content, null, 2)}\n`);
        }
      }
    },
    has: (name) => fs.existsSync(at(name)),
    text: (name) => fs.readFileSync(at(name), "utf8"),
    record: (name) => JSON.parse(project.text(`.forge/store/${name}.json`)),
    log: () => (project.has(".forge/logs/hooks.log") ? project.text(".forge/logs/hooks.log") : ""),
    run: (command, options) => run(command, here(options)),
    start: (command, options) => start(command, here(options)),
    /** Runs store-cli through the guard. */
    shim: (argv, options) => project.run(["store-cli", ...argv], options),
    /** Runs the store-guard command. */
    guard: (argv, options) => project.run([path.join(SHIMS, "store-guard"), ...argv], options),
    /** Runs store-cli's script directly, without the shim. */
    bare: (argv, options) => project.run([process.execPath, at(TOOL), ...argv], options),

    /** Every file and folder but Forge's code and the guard's own, with its mode and its content or link. */
    snapshot() {
      const names = fs.readdirSync(root, { recursive: true }).sort();
      const kept = names.filter((name) => !/^\.forge\/(tools|schemas|logs)|\/\.guard(\/|$)/.test(name));
      return Object.fromEntries(
        kept.map((name) => {
          const stats = fs.lstatSync(at(name));
          if (stats.isSymbolicLink()) return [name, `link to ${fs.readlinkSync(at(name))}`];
          return [name, `${stats.mode.toString(8)} ${stats.isFile() ? project.text(name) : ""}`];
        }),
      );
    },

    /** Inserts code into the project's store-cli, to run at the start of each call. */
    tamper(code) {
      const opening = "if (require.main === module) {";
      project.put({ [TOOL]: project.text(TOOL).replace(`\n${opening}`, () => `\n${opening}\n{${code}}\n`) });
    },
  };
  installForge(at(".forge"));
  project.put(STARTING_FILES);
  project.put(files);
  return project;
}

/** Replaces the project's path and the current time with placeholders, so that two runs of one call compare as equal. */
export function comparable(project, value) {
  const text = JSON.stringify(value).replaceAll(project.root, "<root>");
  return JSON.parse(
    text
      .replace(/(\d{4}-\d\d-\d\d)?T[\d:]{8}\.\d{3}Z/g, "<now>")
      .replace(/(durationMinutes\\": )\d+\.\d+|(durationMinutes\\": )\d{4,}/g, "$1$2<since then>"),
  );
}

/** A project with all of the real Forge's tools, and its MCP server. */
export function forgeProject(files) {
  const project = makeProject(files);
  for (const part of ["tools", "mcp"]) {
    fs.cpSync(`${REAL_FORGE}/${part}`, project.at(`.forge/${part}`), {
      recursive: true,
      filter: (file) => !file.includes("__tests__"),
    });
  }
  return project;
}
