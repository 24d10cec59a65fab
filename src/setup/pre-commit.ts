// The check before a commit, beside any hook that is there.

import fs from "node:fs";
import path from "node:path";
import { LAUNCHER } from "../agents/agent.ts";
import { Failure } from "../base/failure.ts";
import { linkStatOf, mayAccess } from "../base/paths.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { hasControls, quote } from "../base/text/escape.ts";
import { shellQuote } from "../base/text/shell-quote.ts";
import { CONFIG_FILE } from "../forge/project.ts";
import { gitPath, requireRepositoryTop } from "../git/repository.ts";
import { markedLinesEdit, type TextEdit } from "./text-edits.ts";

const SHELL_START = /^#!.*\b(ba|da|z|k)?sh\b.*\n/;

/** Only a fault in the store stops the commit: a guard that cannot run has said so, and must not stop work. */
function checkLine(folder: string): string {
  const [launcher, inProject] = [`~/${LAUNCHER}`, shellQuote(`./${folder}`)];
  return `if test -x ${launcher} && test -f ${inProject}/${CONFIG_FILE}; then (cd ${inProject} && ${launcher} scan --staged >&2 || test $? != 2) || exit 1; fi`;
}

export function willRun(hook: string): boolean {
  return hook.endsWith("/.husky/pre-commit") || mayAccess(hook, fs.constants.X_OK);
}

export function hooksFolder(root: string): string | undefined {
  // husky writes its own folder anew at each install, and runs the hooks in the one above it.
  return gitPath(root, "hooks")?.replace(/(?<=\/\.husky)\/_$/, "");
}

export function preCommitEdits(root: string, isRemoval: boolean): TextEdit[] {
  const top = requireRepositoryTop(root, "--git needs");
  const hooks = hooksFolder(root);
  const [file, folder] = [`${hooks}/pre-commit`, path.relative(top, root)];
  if (hasControls(folder)) throw new Failure(`a hook cannot name the folder ${quote(folder)}.`);
  const marked = markedLinesEdit(
    file,
    `./${folder}`,
    [checkLine(folder)],
    (text) => SHELL_START.exec(text)?.[0].length ?? 0,
  );
  // A hook in another language moves aside, and a shell script runs both. It keeps its name and depth, which it may go by.
  const [aside, present] = [`${hooks}.before-store-guard/pre-commit`, readTextIfFile(file) ?? ""];
  const isForeign = present.startsWith("#!") && !SHELL_START.test(present);
  const [bare, chained] = ["#!/bin/sh\n", `#!/bin/sh\nexec "\${0%/*}.before-store-guard/pre-commit" "$@"\n`];
  if (!isRemoval && present && !willRun(file))
    throw new Failure(`git skips ${file}, as it is not executable. Remove it, or run chmod +x on it.`);
  if (!isRemoval && isForeign && linkStatOf(file)?.isSymbolicLink())
    throw new Failure(`${file} is a link to a script that is not a shell's. Have it run: store-guard scan --staged`);
  const hook: TextEdit = {
    file,
    isExecutable: true,
    add: (text) => marked.add(isForeign ? chained : text || bare),
    remove(text: string): string {
      const rest = marked.remove(text);
      return rest === text ? text : rest === chained ? (readTextIfFile(aside) ?? present) : rest === bare ? "" : rest;
    },
  };
  const staysChained = marked.remove(present) !== chained;
  return [
    {
      file: aside,
      isExecutable: true,
      add: (text) => (isForeign ? present : text),
      remove: (text) => (staysChained ? text : ""),
    },
    hook,
  ];
}
