// Photographs every view of the dashboard, at two widths and in both themes, and scans each with axe.
// The data comes from real runs of a scripted agent. After `npm run bundle`: npx node scripts/screenshots.ts FOLDER
// With --keep, the scene stays up, and each line on stdin takes the pictures whose names hold it again.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { openBrowser, seriousFaults, settled } from "../test/support/browser.ts";

const out = resolve(process.argv[2] ?? "screenshots");
const [BIN, SAMPLE] = ["../bin/autoloop", "../templates/demo/project"].map((path) => join(import.meta.dirname, path));
const root = mkdtempSync(join(tmpdir(), "autoloop-"));
const PATH = [join(root, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":");
const env = { PATH, HOME: root, SAMPLE, GIT_CONFIG_NOSYSTEM: "1" };
const children: ReturnType<typeof spawn>[] = [];

function put(path: string, text: string, mode = 0o644) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text, { mode });
}

function start(project: string, ...args: string[]) {
  const child = spawn(BIN, [...args, "--json"], { cwd: join(root, project), env, stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  return child;
}

async function printed(child: ReturnType<typeof start>) {
  const value = JSON.parse(String((await once(child.stdout, "data"))[0]));
  if (value.error) throw new Error(JSON.stringify(value));
  return value;
}

const autoloop = (project: string, ...args: string[]) => printed(start(project, ...args));

const topology = (roles: Record<string, string[]>, handoff: Record<string, string>) =>
  [
    ...Object.entries(roles).map(
      ([id, emits]) => `[[role]]\nid = "${id}"\nprompt = "Be the ${id}."\nemits = ${JSON.stringify(emits)}`,
    ),
    "[handoff]",
    ...Object.entries(handoff).map(([on, to]) => `"${on}" = ["${to}"]`),
  ].join("\n");

const PLAN = Object.entries({
  "Add a table of invoices": "",
  "Work out taxes": "1",
  "Apply coupons": "1",
  "Record payments": "1",
  "Issue partial refunds": "2, 4",
  "Email overdue reminders": "3, 4",
  "Publish monthly statements": "5, 6",
}).map(([title, after], at) => `- [ ] ${at + 1}. ${title}\n${after && `  - Depends: ${after}\n`}`);

async function makeProjects() {
  const agent = join(import.meta.dirname, "screenshots.agent.ts");
  put("bin/claude", `#!/bin/sh\nexec node --no-warnings "${agent}"\n`, 0o755);
  put(".gitconfig", "[user]\nname = demo\nemail = demo@example.com\n");
  put("billing-api/PLAN.md", PLAN.join(""));
  const roles = { planner: ["plan.ready"], writer: ["draft.ready"], critic: ["draft.rejected", "task.complete"] };
  const routes = {
    "loop.start": "planner",
    "plan.ready": "writer",
    "draft.ready": "critic",
    "draft.rejected": "writer",
  };
  put("docs-site/presets/handbook/topology.toml", topology(roles, routes));
  put("docs-site/presets/handbook/autoloops.toml", "review.enabled = false\nevent_loop.max_iterations = 12\n");
  put(
    "docs-site/presets/shrink/topology.toml",
    topology({ tuner: ["tried", "task.complete"] }, { "loop.start": "tuner", tried: "tuner" }),
  );
  put("docs-site/presets/shrink/autoloops.toml", 'review.enabled = false\nprogress.name = "bundle KB"\n');
  put("docs-site/size", "412");
  for (const name of ["storefront", "billing-api", "docs-site", "admin"]) {
    cpSync(SAMPLE, join(root, name), { recursive: true });
    const login = readFileSync(join(SAMPLE, "src/login.js"), "utf8");
    if (/-/.test(name)) put(`${name}/src/login.js`, login.replace("get(email)", "get(email.toLowerCase())"));
    put(`${name}/autoloops.toml`, 'acceptance.verify_cmd = "node --test"\n');
    await promisify(execFile)("sh", ["-c", "git init -qb main && git add -A && git commit -qm Start"], {
      cwd: join(root, name),
      env,
    });
  }
  const usual = { to: "claude", cwd: join(root, "admin"), prompt: "Triage it." };
  const rules = [
    { ...usual, name: "Triage alerts", when: { types: ["alert.fired"] }, parallel: 2 },
    { ...usual, name: "Morning brief", when: { cron: "0 8 * * 1-5" } },
    { ...usual, name: "Update dependencies", when: { cron: "0 3 * * 1" } },
  ];
  put(".autoloop/rules.json", JSON.stringify({ rules }));
}

async function playRuns() {
  const [login, , , shrink, worktree] = await Promise.all([
    autoloop("storefront", "run", "Ignore letter case when a customer logs in").then(async (summary) => {
      await autoloop("storefront", "run", "Move guest carts to the new schema", "--worktree");
      return summary;
    }),
    autoloop("admin", "run", "Fix the flaky login test", "--review", "off"),
    autoloop("storefront", "memory", "add", "preference", "style", "Keep money in whole cents, and never in floats."),
    autoloop(
      "docs-site",
      "run",
      "shrink",
      "Shrink the first page's bundle",
      "--metric",
      "cat size",
      "--better",
      "lower",
      "-i",
      "6",
    ),
    autoloop("billing-api", "run", "Export receipts as CSV for the accountant", "--worktree"),
  ]);
  await autoloop(
    "storefront",
    "memory",
    "add",
    "learning",
    "The checkout tests need `TZ=UTC`, or they fail after 23:00.",
  );
  start("billing-api", "plan", "PLAN.md", "--parallel", "3");
  start("docs-site", "run", "handbook", "Write the guide to webhooks");
  return { login, shrink, worktree };
}

async function photograph(link: string, views: Record<string, string>, only = "") {
  await using browser = await openBrowser();
  for (const [size, viewport] of Object.entries({ desktop: [1280, 860], phone: [390, 800] })) {
    for (const colorScheme of ["light", "dark"] as const) {
      const page = await browser.newPage({
        viewport: { width: viewport[0], height: viewport[1] },
        colorScheme,
        reducedMotion: "reduce",
      });
      page.on("pageerror", console.error);
      await page.goto(link);
      for (const [view, address] of Object.entries(views)) {
        const name = `${view}-${size}-${colorScheme}`;
        if (!new RegExp(only).test(name)) continue;
        await page.goto(view === "report" ? address : new URL(`/#/${address}`, link).href);
        await sleep(300);
        if (view !== "report") await settled(page);
        if (view === "confirm") await page.getByRole("button", { name: "Stop" }).click();
        if (view === "plan" && size === "desktop")
          await page.screenshot({ path: join(out, `readme-${colorScheme}.png`) });
        // A window as tall as the page keeps the fixed bars at its edges.
        const height = view === "confirm" ? viewport[1] : await page.evaluate<number>("document.body.scrollHeight");
        await page.setViewportSize({ width: viewport[0], height: Math.max(height, viewport[1]) });
        await page.screenshot({ path: join(out, `${name}.png`) });
        await page.setViewportSize({ width: viewport[0], height: viewport[1] });
        if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) console.log(`${name}: too wide`);
        for (const fault of await seriousFaults(page)) console.log(`${name}: ${fault}`);
      }
      await page.close();
    }
  }
  console.log(`The pictures are in ${out}.`);
}

/** A server is started for each sitting, so that it serves the latest bundle. */
async function sitting(command: string, views: Record<string, string>, only?: string) {
  const server = start("storefront", command, "--port", "0");
  await photograph((await printed(server)).link, views, only).catch(console.error);
  server.kill();
  await once(server, "exit");
}

try {
  await makeProjects();
  await sitting("dashboard", { "empty-home": "", "empty-hub": "hub/events", error: "runs/gone" });
  const { login, shrink, worktree } = await playRuns();
  const hub = start("storefront", "up", "--port", "0");
  await printed(hub);
  await autoloop("admin", "emit", "alert.fired", "--subject", "checkout", "--summary", "5xx rate above 2% on checkout");
  await autoloop("admin", "emit", "deploy.finished", "--summary", "Release 4.18 is live");
  await autoloop("admin", "rules", "pause", "Update dependencies", "--reason", "release freeze");
  const begun = async (id: string) => (await autoloop("admin", "loops", "show", id)).children.length;
  let moving: { run_id: string; preset: string }[];
  const idOf = (kind: string) => moving.find(({ preset }) => preset === kind)?.run_id ?? "";
  do {
    await sleep(1_000);
    moving = await autoloop("admin", "loops");
  } while (!idOf("plan") || (await begun(idOf("plan"))) < 6);
  hub.kill();
  await once(hub, "exit");
  const round = `runs/${login.runId}/rounds`;
  const views = {
    plan: `runs/${idOf("plan")}`,
    ...{ home: "", runs: "runs", new: "new", memory: "memory", stats: "stats" },
    ...{ goal: `runs/${login.runId}`, changes: `runs/${login.runId}/changes`, merge: `runs/${worktree.runId}` },
    ...{ preset: `runs/${idOf("handbook")}`, metric: `runs/${shrink.runId}` },
    ...{ output: `${round}/3`, prompt: `${round}/3/prompt`, diff: `${round}/3/diff`, checks: `${round}/1/checks` },
    ...{
      rules: "hub",
      events: "hub/events",
      cards: "hub/cards",
      why: "hub/rounds/1",
      confirm: `runs/${idOf("handbook")}`,
    },
    report: pathToFileURL(join(out, "report.html")).href,
  };
  for (const form of ["html", "md", "txt"])
    await promisify(execFile)(BIN, ["report", "--peek", "--output", join(out, `report.${form}`)], { env });
  await sitting("up", views);
  if (process.argv.includes("--keep"))
    for await (const only of createInterface(process.stdin)) await sitting("up", views, only);
} finally {
  const left = children.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null);
  await Promise.all(left.map((child) => child.kill() && once(child, "exit")));
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
}
