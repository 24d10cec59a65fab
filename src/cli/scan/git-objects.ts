// Reads trees and files of any version from one `git cat-file` process.
import { spawn } from "node:child_process";
import { Failure } from "../../base/failure.ts";

export interface TreeEntry {
  id: string;
  type: "file" | "folder" | "other";
}

export type Tree = ReadonlyMap<string, TreeEntry>;

/** A tree is a row of entries: a mode, a space, a name, a NUL and an id of `idLength` bytes. */
export function parseTree(bytes: Buffer, idLength: number): Tree {
  const entries = new Map<string, TreeEntry>();
  for (let at = 0; at < bytes.length; ) {
    const space = bytes.indexOf(" ", at);
    const end = space < 0 ? -1 : bytes.indexOf(0, space);
    if (end < 0 || end + 1 + idLength > bytes.length)
      throw new Failure("git gave a tree that cannot be read. Try git fsck.");
    const mode = bytes.toString("latin1", at, space);
    at = end + 1 + idLength;
    const type = mode === "40000" ? "folder" : mode.startsWith("100") ? "file" : "other";
    entries.set(bytes.toString("utf8", space + 1, end), { id: bytes.toString("hex", end + 1, at), type });
  }
  return entries;
}

export class GitObjects {
  readonly #git;
  readonly #chunks: AsyncIterator<Buffer>;
  #unread: Buffer = Buffer.alloc(0);
  readonly #trees = new Map<string, Tree>();

  constructor(env: NodeJS.ProcessEnv) {
    this.#git = spawn("git", ["cat-file", "--batch"], { env, stdio: ["pipe", "pipe", "inherit"] });
    this.#git.stdin.on("error", () => {});
    this.#chunks = this.#git.stdout[Symbol.asyncIterator]();
  }

  /** One at a time: the caller awaits each before it asks for the next. */
  async read(id: string): Promise<Buffer> {
    this.#git.stdin.write(`${id}\n`);
    while (!this.#unread.includes("\n")) await this.#fill(this.#unread.length + 1);
    const header = this.#unread.subarray(0, this.#unread.indexOf("\n") + 1);
    const size = Number(/^\w+ \w+ (\d+)\n/.exec(header.toString())?.[1]);
    if (Number.isNaN(size))
      throw new Failure(`git lacks the object ${id}. If this is a partial clone, fetch it whole.`);
    await this.#fill(header.length + size + 1);
    const content = this.#unread.subarray(header.length, header.length + size);
    this.#unread = this.#unread.subarray(header.length + size + 1);
    return content;
  }

  async tree(entry: TreeEntry | undefined): Promise<Tree> {
    if (entry?.type !== "folder") return new Map();
    const tree = this.#trees.get(entry.id) ?? parseTree(await this.read(entry.id), entry.id.length / 2);
    this.#trees.set(entry.id, tree);
    return tree;
  }

  async entryAt(top: TreeEntry | undefined, file: string): Promise<TreeEntry | undefined> {
    let entry = top;
    for (const name of file.split("/").filter((one) => one && one !== ".")) entry = (await this.tree(entry)).get(name);
    return entry;
  }

  /** Undefined where there is no regular file. */
  async fileAt(top: TreeEntry | undefined, file: string): Promise<Buffer | undefined> {
    const entry = await this.entryAt(top, file);
    return entry?.type === "file" ? this.read(entry.id) : undefined;
  }

  /** The paths that differ. It does not enter a folder that is the same in both. */
  async *changedPaths(
    old: TreeEntry | undefined,
    next: TreeEntry | undefined,
    prefix: string = "",
  ): AsyncGenerator<string> {
    const [before, after] = [await this.tree(old), await this.tree(next)];
    for (const name of new Set([...after.keys(), ...before.keys()])) {
      const sides = [before.get(name), after.get(name)] as const;
      if (sides[0]?.id === sides[1]?.id) continue;
      if (sides.some((side) => side?.type === "folder")) yield* this.changedPaths(...sides, `${prefix}${name}/`);
      else yield prefix + name;
    }
  }

  close(): void {
    this.#git.stdin.end();
    this.#git.stdout.destroy();
  }

  async #fill(length: number): Promise<void> {
    const pieces = [this.#unread];
    for (let size = this.#unread.length; size < length; size += pieces.at(-1)?.length ?? 0) {
      const { done, value } = await this.#chunks.next();
      if (done) throw new Failure("git cat-file ended early.");
      pieces.push(value);
    }
    if (pieces.length > 1) this.#unread = Buffer.concat(pieces);
  }
}
