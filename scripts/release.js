// Makes what users install, from a bundled checkout: release.js [--out FOLDER] (tarball | binaries | PLATFORM)...
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { PLATFORMS, writeBinary } from "./release/binary.js";
import { manifest, root, writeTarball } from "./release/package.js";

const { values, positionals } = parseArgs({
  options: { out: { type: "string", default: join(root, "release") } },
  allowPositionals: true,
});
const wanted = new Set(positionals.flatMap((name) => (name === "binaries" ? PLATFORMS : name)));
const known = ["tarball", "binaries", ...PLATFORMS];
if (wanted.size === 0 || [...wanted].some((name) => !known.includes(name))) {
  console.error(`Name what to make: ${known.join(", ")}.`);
  process.exit(1);
}

const out = resolve(values.out);
const prefix = `${manifest.name}-${manifest.version}`;
mkdirSync(out, { recursive: true });
for (const name of wanted) {
  const file = join(out, name === "tarball" ? `${prefix}.tgz` : `${prefix}-${name}`);
  const scratch = mkdtempSync(join(tmpdir(), "autoloop-release-"));
  try {
    if (name === "tarball") writeTarball(file, scratch);
    else writeBinary(file, scratch, name);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  console.log(file);
}

const made = readdirSync(out)
  .filter((name) => name.startsWith(prefix))
  .sort();
const sumOf = (name) =>
  createHash("sha256")
    .update(readFileSync(join(out, name)))
    .digest("hex");
writeFileSync(join(out, "SHA256SUMS"), made.map((name) => `${sumOf(name)}  ${name}\n`).join(""));
