// Rolls tsc's declarations into sdk/index.d.ts. That file is committed, as an install from git runs no script.
import { rmSync } from "node:fs";
import { build } from "rolldown";
import { dts } from "rolldown-plugin-dts";

await build({
  input: { index: "dist/types/api/sdk.d.ts" },
  external: ["kysely", /^node:/],
  plugins: [dts({ dtsOnly: true, tsconfig: false, generator: "oxc" })],
  experimental: { attachDebugInfo: "none" },
  output: { dir: "sdk", postBanner: "// Written by `npm run types` from src/api/sdk.ts. Do not edit." },
});
rmSync("dist/types", { recursive: true });
