// Builds dist/. A guarded call lasts only some tens of milliseconds, and loading code is much of that. So the source is
// split into bundles, and a call loads only those that it uses. The source imports everything in the usual way:
// the plugin below replaces an import of a lazy module with functions that load its bundle when first called.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

/** The files that Node is started with. Installed hooks and preload files refer to them by name, so keep the names. */
const ENTRY_POINTS = {
  shim: "src/shim/shim.ts",
  preload: "src/shim/preload.ts",
  "tool-run": "src/shim/tool-run.ts",
  hook: "src/hook/main.ts",
  cli: "src/cli/main.ts",
};

/** Most calls never use these modules, so each is a bundle that loads at the first call of one of its functions. */
const LAZY_MODULES = {
  child: "src/base/child.ts",
  "json-syntax": "src/base/json-syntax.ts",
  "unicode-width": "src/base/unicode-width.ts",
  probe: "src/forge/probe.ts",
  compile: "src/schema/compile.ts",
  formats: "src/schema/formats.ts",
  "lost-work": "src/lost/find.ts",
  colour: "src/report/colour.ts",
  "nested-call": "src/transaction/nested-call.ts",
  unfinished: "src/transaction/unfinished.ts",
  discard: "src/hook/discard/judge.ts",
  snapshot: "src/hook/discard/snapshot.ts",
  "yaml-edits": "src/setup/git/yaml-edits.ts",
};

/** These load lazily too. They are large and often used, so V8's compiled form of them is kept between calls. */
const CACHED_MODULES = {
  checks: "src/shim/checks.ts",
  "hook-answer": "src/hook/answer.ts",
  "follow-shell": "src/hook/shell/follow.ts",
  "confirm-edits": "src/transaction/confirm-edits.ts",
  commands: "src/cli/commands.ts",
};

/** Loading one of these takes 0.5 ms or more, so a default import of it loads it at its first use. */
const LAZY_BUILTINS = ["buffer", "child_process", "crypto", "module", "os", "tty", "util", "vm"];

/** Lists a lazy module's exports. They must be functions, because only a call can wait to load the bundle. */
function exportedFunctions(file) {
  const source = fs.readFileSync(file, "utf8");
  if (/^export (const|let|class|\{)/m.test(source))
    throw new Error(`${file} loads lazily, so it may export only functions.`);
  return [...source.matchAll(/^export (?:async )?function\*? (\w+)/gm)].map(([, name]) => name);
}

/** Writes a module with the same functions as the bundle. Each of them loads the bundle and calls into it. */
function forwardingModule(name) {
  const isCached = name in CACHED_MODULES;
  const load = isCached ? `requireCached("${name}")` : `require(__dirname + "/${name}.cjs")`;
  return [
    isCached ? 'import { requireCached } from "./src/base/cache.ts";' : "",
    "let bundle;",
    ...exportedFunctions(CACHED_MODULES[name] ?? LAZY_MODULES[name]).map(
      (exported) => `export const ${exported} = (...args) => (bundle ??= ${load}).${exported}(...args);`,
    ),
  ].join("\n");
}

/** Writes a module whose default export is one of Node's own modules, or for a lazy one a proxy that loads it. */
function builtinModule(name) {
  const load = `require("node:${name}")`;
  if (!LAZY_BUILTINS.includes(name)) return `export default ${load};`;
  return `let loaded; export default new Proxy({}, { get: (_, key) => (loaded ??= ${load})[key] });`;
}

const BUNDLE_OF_FILE = new Map(
  Object.entries({ ...LAZY_MODULES, ...CACHED_MODULES }).map(([name, file]) => [path.resolve(file), name]),
);

const lazyImports = {
  name: "lazy-imports",
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ path: imported, resolveDir, kind }) => {
      // A lazy module is the entry point of its own bundle, and there it must not be replaced.
      if (kind === "entry-point") return undefined;
      const name = BUNDLE_OF_FILE.get(path.resolve(resolveDir, imported));
      return name ? { path: name, namespace: "bundle" } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "bundle" }, ({ path: name }) => ({
      contents: forwardingModule(name),
      resolveDir: ".",
    }));
    // For a default import, esbuild's own code copies each property of a built-in module, which adds 4 ms to a call.
    // So the guard's own files, which end in .ts, get the module itself.
    bundler.onResolve(
      { filter: new RegExp(`^node:(fs|path|${LAZY_BUILTINS.join("|")})$`) },
      ({ path: name, importer }) =>
        importer.endsWith(".ts") ? { path: name.slice("node:".length), namespace: "builtin" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path: name }) => ({ contents: builtinModule(name) }));
  },
};

/** A digest of all that goes into the build. The keys of cache entries include it, so that no build uses another's. */
function buildId() {
  const sources = ["src", "schemas"].flatMap((folder) =>
    fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
  );
  const hash = createHash("sha256");
  for (const file of ["package.json", "package-lock.json", "esbuild.config.js", ...sources.sort()]) {
    if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) hash.update(fs.readFileSync(file));
  }
  return hash.digest("hex");
}

const options = {
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "cjs",
  mainFields: ["module", "main"],
  minify: true,
  plugins: [lazyImports],
  lineLimit: 500,
  define: {
    "import.meta.dirname": "__dirname",
    "import.meta.filename": "__filename",
    // yargs-parser only passes this to createRequire, which takes a path as well.
    "import.meta.url": "__filename",
    "process.env.STORE_GUARD_BUILD_ID": JSON.stringify(buildId()),
  },
  logLevel: "warning",
};

fs.rmSync("dist", { recursive: true, force: true });
await build({ ...options, entryPoints: { ...ENTRY_POINTS, ...LAZY_MODULES } });
await build({
  ...options,
  entryPoints: CACHED_MODULES,
  // requireCached in src/base/cache.ts runs these bundles itself, and needs each to be a function expression.
  banner: { js: "(function(exports,require,module,__filename,__dirname){" },
  footer: { js: "})" },
});
