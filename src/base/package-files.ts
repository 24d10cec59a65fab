// Finds the package's own files, from a bundle in dist/ or from the source.
import path from "node:path";
import type { Bundles, CachedBundles } from "../bundles.ts";

/** A digest of the source and its dependencies, put in by the build. */
export const BUILD_ID = process.env.STORE_GUARD_BUILD_ID ?? "unbuilt";

const above = path.dirname(import.meta.dirname);
const PACKAGE_ROOT = BUILD_ID === "unbuilt" ? path.dirname(above) : above;

export function packagePath(name: string): string {
  return `${PACKAGE_ROOT}/${name}`;
}

export function bundlePath(name: keyof Bundles | keyof CachedBundles): string {
  return packagePath(`dist/${name}.cjs`);
}

/** Loads a bundle at the moment it is first needed. */
export function loadBundle<Name extends keyof Bundles>(name: Name): Bundles[Name] {
  return require(bundlePath(name));
}

interface LateBuiltins {
  module: typeof import("node:module");
  child_process: typeof import("node:child_process");
  os: typeof import("node:os");
  vm: typeof import("node:vm");
  tty: typeof import("node:tty");
}

/** Loads a module of Node's that few calls need, and that an import would make every call pay for. */
export function loadBuiltin<Name extends keyof LateBuiltins>(name: Name): LateBuiltins[Name] {
  return require(name);
}
