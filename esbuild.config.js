import { createHash } from "node:crypto";
import fs from "node:fs";
import { build } from "esbuild";
import { minify } from "terser";

function entryPointsIn(text) {
  const listed = text.matchAll(/([\w-]+)"?: typeof import\("\.(.+)"\)/g);
  return Object.fromEntries([...listed].map(([, name, file]) => [name, `src${file}`]));
}

const [plain, cached] = fs.readFileSync("src/bundles.ts", "utf8").split("interface CachedBundles").map(entryPointsIn);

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
};

// Most calls never use these two functions, and requiring their modules takes half a millisecond each.
const LATE_FUNCTIONS = { "node:util": "isDeepStrictEqual", "node:buffer": "isUtf8" };
for (const [from, name] of Object.entries(LATE_FUNCTIONS)) {
  CHEAP_BUILTINS[from] = `export const ${name} = (...args) => require("${from}").${name}(...args);`;
}

const cheapBuiltins = {
  name: "cheap-builtins",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, importer }) =>
      path in CHEAP_BUILTINS && importer.endsWith(".ts") ? { path, namespace: "builtin" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({ contents: CHEAP_BUILTINS[path] }));
  },
};

const options = {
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
};

fs.rmSync("dist", { recursive: true, force: true });
await build({ ...options, entryPoints: plain });
await build({
  ...options,
  entryPoints: cached,
  // This is the form that asModuleFunction in src/base/code-cache.ts gives.
  banner: { js: "(function(exports,require,module,__filename,__dirname){" },
  footer: { js: "})" },
});

// Terser moves a function into its only caller, so that a call never sets up the helpers of what it does not run.
// These are the bundles that a store-cli call loads; the others would gain too little for the seconds that it takes.
for (const name of ["shim", "preload", "checks"]) {
  const file = `dist/${name}.cjs`;
  const { code } = await minify(fs.readFileSync(file, "utf8"), {
    ecma: 2020,
    toplevel: true,
    compress: { passes: 2, expression: true },
    format: { ascii_only: true, max_line_len: options.lineLimit },
  });
  fs.writeFileSync(file, code);
}
