import { createHash } from "node:crypto";
import fs from "node:fs";
import { build } from "esbuild";

// One self-contained file for each thing that a call may or may not need, so that it loads only what it uses.
const entryPoints = {
  shim: "src/doors/shim.ts",
  cli: "src/commands/main.ts",
  gate: "src/doors/gate.ts",
  compile: "src/schema/compile.ts",
  child: "src/run/child.ts",
  mark: "src/run/mark.ts",
  journal: "src/run/journal.ts",
  colour: "src/report/colour.ts",
  "json-syntax": "src/json/syntax.ts",
};

// Cached validators are valid for one compiler only.
const compilerId = ["package.json", "package-lock.json", "src/schema/compile.ts", "src/forge/allowances.ts"]
  .filter((file) => fs.existsSync(file))
  .reduce((hash, file) => hash.update(fs.readFileSync(file)), createHash("sha256"))
  .digest("hex");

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
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  define: {
    "import.meta.dirname": "__dirname",
    "import.meta.filename": "__filename",
    "process.env.STORE_GUARD_COMPILER_ID": JSON.stringify(compilerId),
  },
  logLevel: "warning",
});
