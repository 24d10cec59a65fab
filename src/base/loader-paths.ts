// Node's loader follows the symlinks in each module's path in JavaScript, one folder at a time, at 1 ms a call.
import fs from "node:fs";

/** Has the loader ask the system instead. It alone passes options under a symbol, so other callers notice nothing. */
export function resolveModulePathsNatively(): void {
  const original = fs.realpathSync;
  const realpathSync = (file: string, options?: fs.EncodingOption): string =>
    Object.getOwnPropertySymbols(options ?? {}).length > 0 ? original.native(file) : original(file, options);
  Object.assign(fs, { realpathSync: Object.assign(realpathSync, original) });
}
