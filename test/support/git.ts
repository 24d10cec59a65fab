// Runs git in a scratch project.

import fs from "node:fs";
import path from "node:path";
import { ENV, newHome, scratchFolder } from "./processes.ts";
import { makeProject } from "./project.ts";

export const GIT_ENV = { GIT_AUTHOR_NAME: "test", GIT_COMMITTER_NAME: "test", EMAIL: "test@example.com" };

/** Runs git with each command in turn, split at spaces, and returns what the last one printed. Throws if one fails. */
export function git(project, ...commands) {
  const results = commands.map((command) => project.run(["git", ...command.split(" ")], { env: GIT_ENV }));
  const failed = results.find(({ code }) => code !== 0);
  if (failed) throw new Error(failed.stdout + failed.stderr);
  return results.at(-1).stdout;
}

/** Automatic maintenance would start one more process after each commit, and a newer git leaves that one running. */
const REPOSITORY_CONFIG = `[user]
\tname = test
\temail = test@example.com
[maintenance]
\tauto = false
`;

/** A project whose files are all committed on main. */
export function gitProject(files = {}, make = makeProject) {
  const project = make(files);
  git(project, "init -qb main");
  fs.appendFileSync(project.at(".git/config"), REPOSITORY_CONFIG);
  git(project, "add .", "commit -qm first");
  return project;
}

/**
 * A committed project with a home folder of its own. Its `sh` runs a line of shell in the project, and stops at the
 * first command that fails. `before` is such a line, which prepares the project.
 */
export function projectWithHome(files = {}, { before, PATH = ENV.PATH } = {}) {
  const project = gitProject(files);
  const env = { ...newHome(), PATH, GIT_EDITOR: "true" };
  const sh = (line, options = {}) => project.run(["sh", "-ec", line], { ...options, env: { ...env, ...options.env } });
  if (before) expectSuccess(sh(before));
  return { ...project, env, sh };
}

function expectSuccess({ code, stdout, stderr }) {
  if (code !== 0) throw new Error(stdout + stderr);
}

/** Naming an agent keeps setup from choosing those that are installed on this machine. */
export const SETUP = "store-guard setup pi --git";

/** What setup writes in a plain project, besides the lines that it adds to git's config. */
const SETUP_PATHS = [".git/hooks", ".git/info/attributes", ".pi"];

/** Runs setup once for the whole run, and returns a folder with a copy of all that it wrote. */
function savedSetup() {
  const saved = path.join(process.env.TEST_SCRATCH, "saved-setup");
  if (fs.existsSync(saved)) return saved;

  const project = projectWithHome();
  const configBefore = project.text(".git/config");
  expectSuccess(project.sh(SETUP));
  const draft = scratchFolder("saved-setup");
  const isNoSample = (file) => !file.endsWith(".sample");
  for (const name of SETUP_PATHS) {
    fs.cpSync(project.at(name), path.join(draft, "project", name), { recursive: true, filter: isNoSample });
  }
  fs.cpSync(project.env.HOME, path.join(draft, "home"), { recursive: true });
  fs.writeFileSync(path.join(draft, "added-config"), project.text(".git/config").slice(configBefore.length));
  try {
    fs.renameSync(draft, saved);
  } catch (error) {
    // Another worker may have saved its own copy in the meantime, which serves as well.
    if (!fs.existsSync(saved)) throw error;
  }
  return saved;
}

/**
 * A projectWithHome that has the commit and push checks and the merge driver.
 * Setup takes most of a second, because it tries each hook, so this copies what setup wrote in a plain project.
 * A test whose project has hooks of its own, or its store in another place, must run SETUP itself.
 */
export function teamProject(files = {}, options = {}) {
  const project = projectWithHome(files, options);
  const saved = savedSetup();
  fs.cpSync(path.join(saved, "project"), project.root, { recursive: true });
  fs.cpSync(path.join(saved, "home"), project.env.HOME, { recursive: true });
  fs.appendFileSync(project.at(".git/config"), fs.readFileSync(path.join(saved, "added-config")));
  return project;
}
