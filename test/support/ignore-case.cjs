// Preloaded, it makes node:fs ignore case in the store and keep each name as it was made, as macOS does.
const fs = require("node:fs");
const path = require("node:path");

const { existsSync, readdirSync } = fs;

function storedSpelling(file) {
  if (typeof file !== "string" || !file.includes("/.forge/store/")) return file;
  const [folder, name] = [storedSpelling(path.dirname(file)), path.basename(file)];
  const names = existsSync(`${folder}/`) ? readdirSync(folder) : [];
  return `${folder}/${names.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name}`;
}

for (const name of "access exists link lstat mkdir open readdir readFile rename rm rmdir stat unlink writeFile".split(
  " ",
)) {
  const original = fs[`${name}Sync`];
  const paths = name === "link" || name === "rename" ? 2 : 1;
  fs[`${name}Sync`] = (...args) => original(...args.map((one, at) => (at < paths ? storedSpelling(one) : one)));
}
