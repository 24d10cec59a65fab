// Asks git which two versions to compare, and where the store is in them.

import { Failure } from "../../base/failure.ts";
import { quote } from "../../base/text/escape.ts";
import { askGit, runGit } from "../git.ts";
import type { TreeEntry } from "./git-objects.ts";

export interface Versions {
  /** Whole trees. Before a first commit there is no old one. */
  old: TreeEntry | undefined;
  next: TreeEntry;
  /** The branch being merged in, whose files this commit did not bring about. */
  merged?: TreeEntry;
  top: string;
}

async function treeOf(commit: string): Promise<TreeEntry | undefined> {
  const id = await askGit(".", "rev-parse", "--verify", "--quiet", `${commit}^{tree}`);
  return id ? { id, type: "folder" } : undefined;
}

export async function repositoryTop(): Promise<string> {
  const { exitCode, stdout, stderr } = await runGit(["rev-parse", "--show-toplevel"]);
  if (exitCode !== 0)
    throw new Failure(`--staged and --since need a git repository. git says: ${stderr.trim().split("\n")[0]}`);
  return stdout.replace(/\n$/, "");
}

export async function stagedVersions(top: string): Promise<Versions> {
  const { exitCode, stdout, stderr } = await runGit(["write-tree"]);
  if (exitCode !== 0)
    throw new Failure(
      `git cannot give the staged files; resolve any merge conflict first. git says: ${stderr.trim().split("\n")[0]}`,
    );
  const [old, merged] = await Promise.all([treeOf("HEAD"), treeOf("MERGE_HEAD")]);
  return { old, next: { id: stdout.trim(), type: "folder" }, merged, top };
}

async function whyNoBase(ref: string): Promise<string> {
  const isKnown = await askGit(".", "rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  const problem = isKnown ? `${quote(ref)} and HEAD have no commit in common` : `git knows no commit ${quote(ref)}`;
  if ((await askGit(".", "rev-parse", "--is-shallow-repository")) === "true") {
    return `${problem}, in a shallow clone. Fetch its history: git fetch --unshallow, or fetch-depth: 0 in GitHub Actions.`;
  }
  return `${problem}.${isKnown ? "" : " Check its spelling, or fetch it. A first commit has none before it: use plain scan."}`;
}

export async function versionsSince(ref: string, top: string): Promise<Versions> {
  const [base, next] = await Promise.all([askGit(".", "merge-base", "--end-of-options", ref, "HEAD"), treeOf("HEAD")]);
  if (!base || !next) throw new Failure(await whyNoBase(ref));
  return { old: await treeOf(base), next, top };
}
