// Finds the package's own files, from a bundle in dist/ or from the source.
import { createRequire } from "node:module";
import path from "node:path";

const here = import.meta.dirname;
const PACKAGE_ROOT = path.resolve(here, path.basename(here) === "dist" ? ".." : "../..");

/** A digest of the source and its dependencies, put in by the build. */
export const BUILD_ID = process.env.STORE_GUARD_BUILD_ID ?? "unbuilt";

export function packagePath(...names: string[]): string {
  return path.join(PACKAGE_ROOT, ...names);
}

export function bundlePath(name: string): string {
  return packagePath("dist", `${name}.cjs`);
}

/** Loads one of the bundles that esbuild.config.js names, at the moment it is first needed. */
export function loadBundle<Exports>(name: string): Exports {
  return createRequire(import.meta.filename)(bundlePath(name));
}

interface LateBuiltins {
  child_process: typeof import("node:child_process");
  os: typeof import("node:os");
  tty: typeof import("node:tty");
}

/** Loads a module of Node's that few calls need, and that an import would make every call pay for. */
export function loadBuiltin<Name extends keyof LateBuiltins>(name: Name): LateBuiltins[Name] {
  return createRequire(import.meta.filename)(`node:${name}`);
}
