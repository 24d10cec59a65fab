import { createHash } from "node:crypto";
import fs from "node:fs";
import { build } from "esbuild";

// One self-contained file for each thing that a call may or may not need, so that it loads only what it uses.
const entryPoints = {
  shim: "src/guard/shim.ts",
  preload: "src/guard/preload.ts",
  hook: "src/hook/main.ts",
  "hook-answer": "src/hook/answer.ts",
  cli: "src/cli/main.ts",
  gate: "src/guard/check-call.ts",
  compile: "src/schema/compile.ts",
  formats: "src/schema/formats.ts",
  child: "src/guard/child.ts",
  mark: "src/guard/nested-call.ts",
  journal: "src/store/journal.ts",
  colour: "src/report/colour.ts",
  "json-syntax": "src/base/json/syntax.ts",
};

// Whatever is cached holds for one build only.
const sources = ["src", "schemas"].flatMap((folder) =>
  fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
);
const buildId = ["package.json", "package-lock.json", "esbuild.config.js", ...sources.sort()]
  .filter((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile())
  .reduce((hash, file) => hash.update(fs.readFileSync(file)), createHash("sha256"))
  .digest("hex");

const CHEAP_BUILTINS = {
  // For each default import of a built-in module, esbuild copies the whole module at start-up: 4 ms in all.
  "node:fs": 'export default require("node:fs");',
  "node:path": 'export default require("node:path");',
  // The same class, without the ES module loader that node:module brings along.
  "node:module": "export const Module = module.constructor, createRequire = Module.createRequire;",
};

const cheapBuiltins = {
  name: "cheap-builtins",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, importer }) =>
      path in CHEAP_BUILTINS && importer.endsWith(".ts") ? { path, namespace: "builtin" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({ contents: CHEAP_BUILTINS[path] }));
  },
};

fs.rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints,
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "cjs",
  mainFields: ["module", "main"],
  minify: true,
  plugins: [cheapBuiltins],
  lineLimit: 500,
  define: {
    "import.meta.dirname": "__dirname",
    "import.meta.filename": "__filename",
    // yargs-parser only passes this to createRequire, which takes a path as well.
    "import.meta.url": "__filename",
    "process.env.STORE_GUARD_BUILD_ID": JSON.stringify(buildId),
  },
  logLevel: "warning",
});
