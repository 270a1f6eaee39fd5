// Bundles src/: what each file of the bundle holds, and what it leaves out so as to start sooner.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { lazyBuiltins } from "./lazy-builtins.js";
import { allAtOnce, leanKysely, onlyMessages, yamlApart } from "./lean.js";

/** Commands that are called all the time, or that stay in memory, and their modules in src/cli/commands. */
const QUICK = {
  run: "driving",
  resume: "driving",
  answer: "driving",
  plan: "plan",
  up: "up",
  "chat --task": "chat",
  "chat -t": "chat",
  emit: "signalling",
  ask: "signalling",
  task: "notes",
  memory: "notes",
  status: "listing",
  diff: "history",
  loops: "loops",
  stats: "overview",
  doctor: "overview",
  triage: "overview",
  inspect: "inspect",
  list: "presets",
  "chain list": "presets",
  "config show": "presets",
  "config path": "presets",
  "hooks list": "presets",
  "hooks show": "presets",
  "worktree list": "worktree",
  "worktree show": "worktree",
  "worktree diff": "worktree",
  why: "why",
  report: "report",
  tell: "hub-actions",
  check: "rules",
  "rules explain": "rules",
};

/** The other modules that the same first word may lead to. */
const ALSO = { driving: ["answer"], plan: ["loopy"], loops: ["listing"], inspect: ["help"] };

/** Scripts that other bundles load, and so need not hold. The providers' clients are more of them. */
const APART = {
  boss: "src/fleet/boss.ts",
  postgres: "src/journal/postgres/postgres.ts",
  "builtin-round": "src/agents/builtin-round.ts",
  "builtin-mcp": "src/builtin/context/mcp.ts",
  flush: "src/hub/channels/flush.ts",
  download: "src/builtin/tools/download.ts",
  yaml: "src/host/yaml.ts",
};

/** `instead` is asked of each `import()`. Where it gives a path, that is imported and the module is not bundled. */
const leaveOut = (instead) => ({
  name: "leave-out",
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, kind, importer }) => {
      const other = kind === "dynamic-import" && instead(path, importer);
      return other ? { path: other, external: true } : null;
    });
  },
});

const scriptOf = (path) => `./${basename(path, ".js")}.cjs`;

const bundledApart = leaveOut((path) =>
  path.endsWith("context/mcp.js")
    ? scriptOf("builtin-mcp")
    : /\/(postgres|boss|download)\.js$|pi-ai\/api\//.test(path) && scriptOf(path),
);

/** Only a task is sure to need the built-in agent. */
const agentApart = leaveOut((path) => path.endsWith("/builtin-round.js") && scriptOf(path));

/** Leaves out the commands that a quick bundle is never asked for, and the chat screen. */
const onlyCommands = (...kept) =>
  leaveOut((path, importer) => {
    const isCommand = importer.includes("/cli/tables/");
    const isUnused = isCommand
      ? !kept.some((name) => path === `../commands/${name}.js`)
      : path === "../chat/session.js";
    return isUnused && path;
  });

/** A task is one loop, with no child runs, and it tells a channel only when it parks. That is half of the code. */
const leanTask = leaveOut((path) => /^\.\/(graph|batch)\.js$|\/channels\/flush\.js$/.test(path) && scriptOf(path));

/** Scripts are read as one byte a character. esbuild escapes all but regular expressions and their raw text. */
const inAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** `toPackage` leads from where the bundle will lie to `root`. */
export async function bundleEngine(root, outdir, toPackage) {
  const read = (path) => readFileSync(join(root, path), "utf8");
  const request = read("src/builtin/request.ts");
  const clients = request.match(/(?<=import\(")@earendil-works[^"]+/g);
  const [lightClient] = request.match(/(?<=LIGHT_CLIENT = ")[^"]+/);

  const common = [lazyBuiltins, ...leanKysely, bundledApart];
  const chunks = {
    absWorkingDir: root,
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    minify: true,
    // Libraries written as CommonJS require built-in modules.
    banner: { js: "/* autoloop, MIT licence */var require=process.getBuiltinModule;" },
    define: {
      PACKAGE_VERSION: JSON.stringify(JSON.parse(read("package.json")).version),
      BUNDLE_TO_PACKAGE: JSON.stringify(toPackage),
    },
    plugins: [...common, agentApart],
  };
  const script = {
    ...chunks,
    format: "cjs",
    splitting: false,
    outExtension: { ".js": ".cjs" },
    // Code from a cache has no `import()`. Only the hub and `channels test` need it, for users' plugins.
    supported: { "dynamic-import": false },
    banner: { js: '/* autoloop, MIT licence */"use strict";' },
    define: { ...chunks.define, "import.meta.dirname": "__dirname", "import.meta.url": "__filename" },
  };
  const only = (name) => ({
    entryPoints: { [name]: "src/cli/dispatch.ts" },
    plugins: [...chunks.plugins, onlyCommands(name, ...(ALSO[name] ?? []))],
  });
  const plain = [...new Set(Object.values(QUICK))].filter((name) => name !== "up" && name !== "chat");
  const apart = { ...APART, ...Object.fromEntries(clients.map((path) => [basename(path), path])) };
  const light = {
    inject: ["src/builtin/light-fetch.ts"],
    define: { ...script.define, "globalThis.ReadableStream": "undefined" },
    plugins: [...common, onlyMessages, yamlApart, allAtOnce],
    external: ["./yaml.cjs"],
  };
  const isLight = (name) => name === "builtin-round" || name === lightClient;

  const builds = [
    { ...chunks, entryPoints: { dispatch: "src/cli/dispatch.ts", sdk: "src/api/sdk.ts", reap: "src/host/reap.ts" } },
    // The hub stays in memory, so it is in chunks, and loads those that it needs.
    { ...chunks, ...only("up"), chunkNames: "up-[hash]" },
    // One file each: loading the twenty chunks that all commands share takes longer than these commands' own work.
    ...plain.map((name) => ({ ...script, ...only(name) })),
    { ...script, ...only("chat"), ...light, plugins: [...light.plugins, onlyCommands("chat"), leanTask] },
    ...Object.entries(apart).map(([name, path]) => ({
      ...script,
      entryPoints: { [name]: path },
      ...(isLight(name) && light),
    })),
    {
      ...chunks,
      entryPoints: ["src/builtin/tools/workers/*.js"],
      outdir: join(outdir, "workers"),
      plugins: [],
      // linkedom tries for an optional library, and needs a `require` that throws where there is none.
      banner: { js: 'var require=process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    },
  ];
  await Promise.all(builds.map((options) => build(options)));

  const scripts = createHash("sha1");
  for (const name of readdirSync(outdir).sort()) {
    if (!name.endsWith(".cjs")) continue;
    const code = inAscii(readFileSync(join(outdir, name), "utf8"));
    writeFileSync(join(outdir, name), code);
    scripts.update(code);
  }
  await build({
    ...script,
    entryPoints: { main: "src/cli/main.ts" },
    supported: {},
    plugins: [lazyBuiltins],
    define: {
      ...script.define,
      QUICK_BUNDLES: JSON.stringify(QUICK),
      SCRIPTS_HASH: JSON.stringify(scripts.digest("hex").slice(0, 16)),
    },
  });
}
