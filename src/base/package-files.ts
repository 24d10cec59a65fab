// Finds the package's own files, from a bundle in dist/ or from the source.
import path from "node:path";

/** A digest of the source and its dependencies, put in by the build. */
export const BUILD_ID = process.env.STORE_GUARD_BUILD_ID ?? "unbuilt";

// Once built, this code runs from dist/. Tests also import it from src/base/, which is one folder deeper.
const parentFolder = path.dirname(import.meta.dirname);
const PACKAGE_ROOT = BUILD_ID === "unbuilt" ? path.dirname(parentFolder) : parentFolder;

export function packagePath(name: string): string {
  return `${PACKAGE_ROOT}/${name}`;
}

export function bundlePath(name: string): string {
  return packagePath(`dist/${name}.cjs`);
}
