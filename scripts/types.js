// Writes sdk/ from src/api/sdk.ts. It is committed, as an install from git runs no script.
import { rmSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { build } from "rolldown";
import { dts } from "rolldown-plugin-dts";

const BANNER = "// Written by `npm run types` from src/api/sdk.ts. Do not edit.";

await build({
  input: { index: "dist/types/api/sdk.d.ts" },
  external: ["kysely", /^node:/],
  plugins: [dts({ dtsOnly: true, tsconfig: false, generator: "oxc" })],
  experimental: { attachDebugInfo: "none" },
  output: { dir: "sdk", postBanner: BANNER },
});
rmSync("dist/types", { recursive: true });

// `export *` would need the bundle before any code could make it, so each value is named.
const { metafile } = buildSync({ entryPoints: ["src/api/sdk.ts"], format: "esm", write: false, metafile: true });
const [{ exports }] = Object.values(metafile.outputs);
writeFileSync(
  "sdk/index.js",
  `${BANNER}
import { pathToFileURL } from "node:url";
import { ensureBundle } from "../scripts/bundle.js";

// An install from git has no bundle until its first use.
export const { ${exports.join(", ")} } = await import(pathToFileURL((await ensureBundle()) + "/sdk.js").href);
`,
);
