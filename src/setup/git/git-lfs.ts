// Git LFS uploads its files from a pre-push hook, which it installs only where there is none.
// A pre-push hook that the guard creates takes that place, so it must do the upload too.

import { namesIn, programsOnPath } from "../../base/paths.ts";
import { askGit } from "../../git/run.ts";
import { gitCommonFolder } from "./hooks-place.ts";

const UPLOAD = 'git lfs pre-push "$@"';

/** The upload contacts the remote, so this line leaves it out until the repository holds a file of Git LFS. */
export const LFS_LINE = [
  "if command -v git-lfs >/dev/null &&",
  'test -n "$(git config lfs.storage || ls "$(git rev-parse --git-common-dir)/lfs/objects" 2>/dev/null)";',
  `then ${UPLOAD} || exit; fi`,
].join(" ");

/** Git LFS takes this hook for one of its own, and replaces it by its present one. */
export const LFS_HOOK = `#!/bin/sh\n${UPLOAD}\n`;

/** The condition of LFS_LINE. */
export function usesLfs(top: string): boolean {
  if (programsOnPath("git-lfs", process.env.PATH).length === 0) return false;
  return !!askGit(top, "config", "lfs.storage") || namesIn(`${gitCommonFolder(top)}/lfs/objects`).length > 0;
}
