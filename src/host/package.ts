import { join } from "node:path";

// The bundler fills these in: the bundle lives in a cache folder when the package's own is read-only.
declare const PACKAGE_VERSION: string;
declare const BUNDLE_TO_PACKAGE: string;

export const version = PACKAGE_VERSION;

export const bundleFile = (name: string) => join(import.meta.dirname, name);

export const packageFile = (...path: string[]) => join(import.meta.dirname, BUNDLE_TO_PACKAGE, ...path);
