// The guard's line in a git hook's script, beside whatever is there.

import fs from "node:fs";
import path from "node:path";
import { LAUNCHER } from "../../agents/agent.ts";
import { Failure } from "../../base/failure.ts";
import { isFile, linkStatOf, mayAccess } from "../../base/paths.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import { CONFIG_FILE } from "../../forge/project.ts";
import { withoutMarkedLines } from "../marked-lines.ts";
import { markedLinesEdit, type TextEdit } from "../text-edits.ts";

export const CHECK_HOOKS = ["pre-commit", "pre-merge-commit", "pre-push"] as const;
export type HookName = (typeof CHECK_HOOKS)[number] | "post-checkout";

const MARK = "git";
const GUARD = `~/${LAUNCHER}`;
const BARE_HOOK = "#!/bin/sh\n";

/** Only a fault in the store fails it: a guard that cannot run has said so, and must not stop work. */
export function checkCommand(name: HookName): string {
  return `test ! -x ${GUARD} || ${GUARD} git-hook ${name} >&2 || test $? != 2`;
}

function hookLine(name: HookName): string {
  if (name === "post-checkout") return `test -d .husky/_ || ${checkCommand(name)}`;
  if (name !== "pre-push") return `${checkCommand(name)} || exit 1`;
  // The rest of the hook may read git's lines too, so they pass through a file.
  const refs = '"$store_guard_refs"';
  return `store_guard_refs=$(mktemp) && cat >${refs} && exec <${refs} && { { ${checkCommand(name)}; } <${refs} || { rm ${refs}; exit 1; }; rm ${refs}; }`;
}

/** Whether a script's #! line, if it has one, starts a shell. */
function isShellScript(text: string): boolean {
  const words = /^#!(.*)/.exec(text)?.[1]?.trim().split(/\s+/) ?? ["sh"];
  const program = words.find((word) => !/^-|=|(^|\/)env$/.test(word));
  return /^(ba|da|z|k|a)?sh$/.test(path.basename(program ?? ""));
}

/** Version 1.1 had a line for each project. That of another project which is still there stays. */
function withoutOwnLines(text: string, top: string, root: string): string {
  const isOthers = (folder: string): boolean =>
    path.resolve(top, folder) !== root && isFile(path.join(top, folder, CONFIG_FILE));
  const earlier = [...text.matchAll(/ # store-guard setup: (\.\/.*)$/gm)].map(([, folder = ""]) => folder);
  return earlier.filter((folder) => !isOthers(folder)).reduce(withoutMarkedLines, text);
}

/** Whether the script gets to the guard's check. */
export function runsCheck(text: string | undefined, name: HookName): boolean {
  const lines = text?.split(/\r?\n/) ?? [];
  const isCheck = (line: string): boolean =>
    line.startsWith(hookLine(name)) ||
    (name !== "pre-push" &&
      /^\s*(npx )?store-guard scan --staged|scan --staged .* # store-guard setup: \.\/$/.test(line));
  const at = lines.findIndex(isCheck);
  return at >= 0 && isShellScript(text ?? "") && !lines.slice(0, at).some((line) => /^(exit|exec [^<>\d])/.test(line));
}

/** Takes the guard's lines out of a script, and adds none. */
export function hookCleanUp(file: string, top: string, root: string): TextEdit {
  const remove = (text: string): string => {
    const rest = withoutMarkedLines(withoutOwnLines(text, top, root), MARK);
    return rest !== text && rest === BARE_HOOK ? "" : rest;
  };
  return { file, add: remove, remove };
}

export function hookFileEdits(
  folder: string,
  name: HookName,
  top: string,
  root: string,
  isRemoval: boolean,
): TextEdit[] {
  const file = `${folder}/${name}`;
  const marked = markedLinesEdit(file, MARK, [hookLine(name)], (text) => /^#![^\n]*\n?/.exec(text)?.[0].length ?? 0);
  const strip = (text: string): string => marked.remove(withoutOwnLines(text, top, root));
  const [aside, present] = [`${folder}.before-store-guard/${name}`, strip(readTextIfFile(file) ?? "")];
  // A hook in another language moves aside, and a shell script runs both. It keeps its name and depth, which it may go by.
  const isForeign = !isShellScript(present);
  const chained = `${BARE_HOOK}exec "\${0%/*}.before-store-guard/${name}" "$@"\n`;
  if (!isRemoval && present && !folder.endsWith("/.husky") && !mayAccess(file, fs.constants.X_OK))
    throw new Failure(`git skips ${file}, as it is not executable. Remove it, or run chmod +x on it.`);
  if (!isRemoval && isForeign && linkStatOf(file)?.isSymbolicLink())
    throw new Failure(
      `${file} is a link to a script that is not a shell's. Replace the link by a shell script that runs it.`,
    );
  const hook: TextEdit = {
    file,
    isExecutable: true,
    add: (text) => marked.add(isForeign ? chained : withoutOwnLines(text, top, root) || BARE_HOOK),
    remove(text: string): string {
      const rest = strip(text);
      return rest === text
        ? text
        : rest === chained
          ? (readTextIfFile(aside) ?? present)
          : rest === BARE_HOOK
            ? ""
            : rest;
    },
  };
  return [
    {
      file: aside,
      isExecutable: true,
      add: (text) => (isForeign ? present : text),
      remove: (text) => (present === chained ? "" : text),
    },
    hook,
  ];
}
