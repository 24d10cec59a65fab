// Replaces a file in one step, keeping its mode, its owner and any symlink to it.
import fs from "node:fs";
import path from "node:path";
import { errorCode, mayAccess, statOf, uniqueWord } from "../base/paths.ts";
import { DRAFT_PREFIX } from "./work-folder.ts";

/** The file that a write to this path reaches, also through a link to nothing. */
export function linkTarget(file: string): string {
  let target = file;
  for (let hops = 0; hops < 40 && fs.lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink(); hops += 1) {
    target = path.resolve(fs.realpathSync.native(path.dirname(target)), fs.readlinkSync(target));
  }
  return target;
}

function keepOwner(descriptor: number, { uid, gid }: fs.Stats): void {
  if (uid === process.geteuid?.() && gid === process.getegid?.()) return;
  try {
    fs.fchownSync(descriptor, process.geteuid?.() === 0 ? uid : -1, gid);
  } catch {
    // Only root may give a file away.
  }
}

function writeThenRename(draft: string, target: string, content: string | Uint8Array, old: fs.Stats | undefined): void {
  const descriptor = fs.openSync(draft, "wx", old ? 0o600 : 0o666);
  try {
    fs.writeFileSync(descriptor, content);
    if (old) {
      keepOwner(descriptor, old);
      fs.fchmodSync(descriptor, old.mode);
    }
    fs.renameSync(draft, target);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

/**
 * The draft goes in `draftFolder`, where a kill leaves no litter; without one, or from another file system, beside
 * the file under a name that no tool takes for a record.
 */
export function replaceFile(file: string, content: string | Uint8Array, draftFolder?: string): void {
  const target = linkTarget(file);
  const [old, folder] = [statOf(target), path.dirname(target)];
  const isReplaceable = !old || (old.isFile() && mayAccess(target, fs.constants.W_OK));
  if (!isReplaceable || !mayAccess(folder, fs.constants.W_OK)) {
    // A rename would get round a read-only file, or fail in a read-only folder. Do as a plain write does.
    fs.writeFileSync(file, content);
    return;
  }
  const name = `${DRAFT_PREFIX}${uniqueWord()}`;
  try {
    writeThenRename(draftFolder ? `${draftFolder}/${name}` : `${folder}/.${name}`, target, content, old);
  } catch (error) {
    if (draftFolder && errorCode(error) === "EXDEV") replaceFile(file, content);
    else if (errorCode(error) === "EBUSY") fs.writeFileSync(file, content);
    else throw error;
  }
}
