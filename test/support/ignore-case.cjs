// Imitates a macOS disk for a process that loads this file with --require. In the store, node:fs then finds a file
// whatever the case of its name, and each file keeps the spelling that it was created with.
const fs = require("node:fs");
const path = require("node:path");

const { existsSync, readdirSync } = fs;

function storedSpelling(file) {
  if (typeof file !== "string" || !file.includes("/.forge/store/")) return file;
  const folder = storedSpelling(path.dirname(file));
  const name = path.basename(file);
  const names = existsSync(`${folder}/`) ? readdirSync(folder) : [];
  return `${folder}/${names.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name}`;
}

const FUNCTIONS = "access exists link lstat mkdir open readdir readFile rename rm rmdir stat unlink writeFile";

for (const name of FUNCTIONS.split(" ")) {
  const original = fs[`${name}Sync`];
  const pathArguments = name === "link" || name === "rename" ? 2 : 1;
  fs[`${name}Sync`] = (...args) => original(...args.map((one, at) => (at < pathArguments ? storedSpelling(one) : one)));
}
