// Bundles web/ into the folder that the dashboard is served from.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

export async function bundleWeb(root, outdir) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["web/main.tsx", "web/style.css", "web/icon.svg"],
    entryNames: "[name]-[hash]",
    loader: { ".svg": "copy" },
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2023",
    // Said here too, as esbuild reads no tsconfig.json of an installed package.
    jsx: "automatic",
    jsxImportSource: "preact",
    minify: true,
    metafile: true,
  });
  const outputs = Object.keys(metafile.outputs).map((path) => basename(path));
  const hashed = (name) => outputs.find((each) => each.replace(/-\w+(?=\.)/, "") === name);
  const page = readFileSync(join(root, "web/index.html"), "utf8");
  writeFileSync(join(outdir, "index.html"), page.replace(/(?<="assets\/)[^"]+/g, hashed));
}
