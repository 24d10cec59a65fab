// Runs git in a scratch project.

import { ENV, scratchFolder } from "./processes.ts";
import { makeProject } from "./project.ts";

export const GIT_ENV = { GIT_AUTHOR_NAME: "test", GIT_COMMITTER_NAME: "test", EMAIL: "test@example.com" };

/** Returns what the last command printed. */
export function git(project, ...commands) {
  const results = commands.map((command) => project.run(["git", ...command.split(" ")], { env: GIT_ENV }));
  const failed = results.find(({ code }) => code !== 0);
  if (failed) throw new Error(failed.stdout + failed.stderr);
  return results.at(-1).stdout;
}

/** A project whose files are all committed on main. */
export function gitProject(files = {}, make = makeProject) {
  const project = make(files);
  git(
    project,
    "init -qb main",
    "config user.name test",
    "config user.email test@example.com",
    "add .",
    "commit -qm first",
  );
  return project;
}

/** A committed project after setup --git, with a home folder of its own. `sh` runs a line of shell there. */
export function teamProject(files = {}, { before = ":", PATH = ENV.PATH } = {}) {
  const project = gitProject(files);
  const env = { HOME: scratchFolder(), PATH, GIT_EDITOR: "true" };
  const sh = (line, options = {}) => project.run(["sh", "-ec", line], { ...options, env: { ...env, ...options.env } });
  const prepared = sh(before);
  if (prepared.code !== 0) throw new Error(prepared.stdout + prepared.stderr);
  return { ...project, env, sh, setUp: sh("store-guard setup pi --git") };
}
