// The check before a commit, beside any hook that is there.

import path from "node:path";
import { Failure } from "../../base/failure.ts";
import { linkStatOf } from "../../base/paths.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import { hasControls, quote } from "../../base/text/escape.ts";
import { shellQuote } from "../../base/text/shell-quote.ts";
import { LAUNCHER } from "../../hook/agents/agent.ts";
import { askGit, gitPath } from "./site.ts";
import type { TextEdit } from "./text-edits.ts";
import { markedLinesEdit } from "./text-edits.ts";

const SHELL_START = /^#!.*\b(ba|da|z|k)?sh\b.*\n/;

/** Only a fault in the store stops the commit: a guard that cannot run has said so, and must not stop work. */
function checkLine(folder: string): string {
  const [launcher, inProject] = [`~/${LAUNCHER}`, shellQuote(`./${folder}`)];
  return `if test -x ${launcher} && test -d ${inProject}; then (cd ${inProject} && ${launcher} scan --staged >&2 || test $? != 2) || exit 1; fi`;
}

export async function preCommitEdits(root: string): Promise<TextEdit[]> {
  const [hooks, top] = await Promise.all([gitPath(root, "hooks"), askGit(root, "rev-parse", "--show-toplevel")]);
  if (!hooks || !top) throw new Failure("--git needs a git repository. Run git init first.");
  const [file, folder] = [`${hooks}/pre-commit`, path.relative(top, root)];
  if (hasControls(folder)) throw new Failure(`a hook cannot name the folder ${quote(folder)}.`);
  const marked = markedLinesEdit(
    file,
    `./${folder}`,
    [checkLine(folder)],
    (text) => SHELL_START.exec(text)?.[0].length ?? 0,
  );
  // A hook in another language moves aside, and a shell script runs both.
  const [aside, present] = [`${file}.before-store-guard`, readTextIfFile(file) ?? ""];
  const isForeign = present.startsWith("#!") && !SHELL_START.test(present);
  const [bare, chained] = ["#!/bin/sh\n", `#!/bin/sh\nexec "$0.before-store-guard" "$@"\n`];
  if (isForeign && linkStatOf(file)?.isSymbolicLink())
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
