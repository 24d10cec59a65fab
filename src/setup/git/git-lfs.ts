// Git LFS uploads its files from a pre-push hook, which it installs only if the repository has none. A pre-push hook
// that the guard creates would keep that one from being installed, so it must run the upload too.

import { namesIn, programsOnPath } from "../../base/paths.ts";
import { askGit } from "../../git/run.ts";
import { gitCommonFolder } from "./hooks-place.ts";

const UPLOAD = 'git lfs pre-push "$@"';

/** The upload contacts the remote, so this line skips it until the repository holds a file of Git LFS. */
export const LFS_LINE = [
  "if command -v git-lfs >/dev/null &&",
  'test -n "$(git config lfs.storage || ls "$(git rev-parse --git-common-dir)/lfs/objects" 2>/dev/null)";',
  `then ${UPLOAD} || exit; fi`,
].join(" ");

/**
 * The hook that a removal leaves behind. Git LFS recognises this text as an old hook of its own, and may upgrade it.
 */
export const LFS_HOOK = `#!/bin/sh\n${UPLOAD}\n`;

/** Whether Git LFS is installed and the repository holds files of it. LFS_LINE tests the same in the shell. */
export function usesLfs(top: string): boolean {
  if (programsOnPath("git-lfs", process.env.PATH).length === 0) return false;
  return !!askGit(top, "config", "lfs.storage") || namesIn(`${gitCommonFolder(top)}/lfs/objects`).length > 0;
}
