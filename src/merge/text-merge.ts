// Runs git's own merge of three files by their lines, which this folder calls the text merge.

import { runGit } from "../git/run.ts";

export type Side = "ours" | "theirs";

/** The paths of the temporary files in which git gives a merge driver the three versions. */
export interface MergeFiles {
  base: string;
  /** git reads the driver's result from this file. */
  ours: string;
  theirs: string;
}

/** The length of a conflict marker, such as `<<<<<<<`, unless a git attribute sets another. */
export const DEFAULT_MARKER_SIZE = 7;

/** git's exit code for an option that it does not know. */
const USAGE_ERROR = 129;

/** The merged text, or undefined if lines conflict. If a side is `favoured`, it wins those lines instead. */
export function cleanTextMerge({ base, ours, theirs }: MergeFiles, favoured?: Side): Buffer | undefined {
  const args = ["--stdout", ...(favoured ? [`--${favoured}`] : []), "--", ours, base, theirs];
  // git merge compares lines by the histogram algorithm, which merge-file offers only from git 2.44.
  let merged = runGit(".", ["merge-file", "--diff-algorithm=histogram", ...args]);
  if (merged.exitCode === USAGE_ERROR) merged = runGit(".", ["merge-file", ...args]);
  return merged.exitCode === 0 ? merged.stdout : undefined;
}
