/** What the other suites leave out, through each interface, at the usual size and at ten times that. */
import { spawn, spawnSync } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { NODE } from "./commands.ts";
import { addHubHistory, addPastRuns, addRun } from "./history.ts";
import { client } from "./hub.ts";
import { BIN, createLab, expectEqual, inTurns, type Lab, ms, type Row } from "./lab.ts";
import { connect } from "./mcp.ts";
import { RELAY } from "./rounds.ts";

const USUAL = 100;
const SECRET = "a-secret-for-the-benchmark";
const WIDE_AGENT = `for file in src/*/*; do echo changed > $file; done; echo Done.`;

/** LONG is the run of many rounds, WIDE the one that changed every file, FAT the round with many events, and NEW differs each time. */
const COMMANDS = [
  ...["--help", "capabilities", "run Go --agent agent --dry-run", "run relay Go --agent agent --dry-run"],
  ...["report LONG", "why LONG", "control show LONG", "guide --run LONG Hurry", "runs clean --dry-run"],
  ...["diff WIDE", "worktree show WIDE", "worktree diff WIDE", "verify WIDE"],
  ...["config set --user event_loop.max_iterations=9", "hooks validate relay", "task add NEW"],
  ...["memory add learning NEW", "memory find checkout"],
  ...["check", "rules", "rules explain", "rules run rule-1", "rules pause rule-2", "runs", "why FAT"],
  ...["emit work --subject NEW", "tell NEW", "status", "key new source NEW", "channels"],
];

/** With the arguments before the options, and then the options. */
const OPERATIONS: Record<string, unknown[]> = {
  ...Object.fromEntries(
    "status loops health stats triage presets worktrees memory listRules checkRules"
      .split(" ")
      .map((name) => [name, [{}]]),
  ),
  ...Object.fromEntries(
    "showLoop metrics usage scratchpad progress artifacts coordination events transcript report"
      .split(" ")
      .map((name) => [name, [{ runId: "LONG" }]]),
  ),
  diff: [{ runId: "WIDE" }],
  sendEvent: [{ type: "work", subject: "NEW" }, {}],
  addMemory: [{ type: "learning", text: "NEW" }, { project: true }],
};

const TOOLS = {
  watch_run: { runId: "LONG" },
  read_report: { runId: "WIDE" },
  read_diff: { runId: "WIDE" },
  guide_run: { runId: "LONG", text: "Hurry" },
  send_event: { type: "work", subject: "NEW" },
};

/** With the key, and any body. */
const REQUESTS: [string, string, object?][] = [
  ["POST /v1/events", "source", { id: "NEW", type: "work", subject: "NEW" }],
  ["POST /v1/tell", "source", { key: "NEW", text: "Done" }],
  ["GET /v1/events/2", "source"],
  ["GET /v1/cards/next?wait=0", "channel"],
  ...["/v1/state", "/v1/runs/FAT/why", "/api/runs", "/api/runs/LONG", "/api/runs/LONG/events", "/api/presets"].map(
    (path): [string, string] => [`GET ${path}`, "owner"],
  ),
];

/**
 * That many files, memories, open cards, queued rounds and events in one round; a tenth as many rules; a run of a fifth
 * as many rounds; and ten times as many past runs and events.
 */
async function grown(lab: Lab, size: number) {
  addPastRuns(lab, size * 10);
  await addHubHistory(lab, size * 10);
  const LONG = addRun(lab, size / 5);
  lab.sh("git commit -qam Relay");
  lab.program("agent", WIDE_AGENT);
  const flags = ["--agent", "agent", "--worktree", "--check", "grep -q changed src/0/1.txt", "--review", "off"];
  const { runId: WIDE } = lab.autoloop("run", "Change every file", ...flags);

  const home = join(lab.root, ".autoloop");
  const { agents, rules } = JSON.parse(readFileSync(join(home, "rules.json"), "utf8"));
  const others = Array.from({ length: size / 10 }, (_, n) => ({
    ...rules[0],
    name: `rule-${n}`,
    when: n % 2 ? { cron: `${n % 60} 3 1 1 *` } : { types: [`other.${n}`] },
  }));
  // Its rounds stay queued.
  const waiting = { ...rules[0], parallel: 2, debounce: "1h" };
  const sources = { local: { name: "Local" }, repo: { name: "A repository", adapter: "github" } };
  writeFileSync(join(home, "rules.json"), JSON.stringify({ agents, sources, rules: [waiting, ...others] }));
  using database = new DatabaseSync(join(home, "journal.db"));
  database.exec(`update cards set state = 'open' where id <= ${size}`);
  const keys = Object.fromEntries(
    ["source", "channel", "owner"].map((kind) => [kind, lab.autoloop("key", "new", kind, "local").key]),
  );
  const hub = spawn(BIN, ["up", "--port", "0", "--json"], {
    cwd: lab.dir,
    env: { ...lab.env, AGENT_AUTOLOOP_SECRET_REPO: SECRET },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const ended = once(hub, "exit");
  const { url } = JSON.parse(String(await once(hub.stdout, "data")));
  const toHub = () => client(Number(new URL(url).port));
  using connection = await toHub();
  for (let n = 0; n < size * 2; n++) {
    const event = { id: `queued-${n}`, type: "work", subject: `thread-${Math.max(0, n - size)}` };
    await connection.send("POST /v1/events", keys.source, JSON.stringify(event));
  }
  let made = 0;
  const words = { LONG: () => LONG, WIDE: () => WIDE, FAT: () => size * 10 + 1, NEW: () => `new-${++made}` };
  return {
    lab,
    keys,
    toHub,
    filled: <T>(value: T): T =>
      JSON.parse(JSON.stringify(value).replace(/LONG|WIDE|FAT|NEW/g, (word) => words[word]())),
    async [Symbol.asyncDispose]() {
      hub.kill();
      await ended;
    },
  };
}

function run([program, ...args]: string[], { dir, env }: Lab): void {
  const { status, stderr } = spawnSync(program, args, { cwd: dir, env, input: "Done", maxBuffer: 2 ** 28 });
  expectEqual(status === 0 || `${args.join(" ")}: ${stderr}`, true);
}

let deliveries = 0;

/** A new issue, in about as many bytes as GitHub sends. */
function deliver({ send }: Awaited<ReturnType<typeof client>>) {
  const [number, user] = [++deliveries, { login: "maintainer" }];
  const issue = { number, user, title: "It fails", body: "Steps. ".repeat(1_500), author_association: "OWNER" };
  const body = JSON.stringify({ action: "opened", issue, sender: user, repository: { full_name: "example/app" } });
  const signature = `X-Hub-Signature-256: sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`;
  return send("POST /v1/in/repo", "", body, signature, "X-GitHub-Event: issues", `X-GitHub-Delivery: ${number}`);
}

type Floor = [name: string, task: () => unknown];

export async function features(): Promise<Row[]> {
  await using open = new AsyncDisposableStack();
  const sites = [];
  for (const size of [USUAL, USUAL * 10]) sites.push(open.use(await grown(open.use(createLab(size, RELAY)), size)));
  const rows: Row[] = [];
  const growths: Pick<Row, "work" | "value">[] = [];
  const { lab: large, filled: inLarge } = sites[1];
  const { branch } = large.autoloop("worktree", "diff", inLarge("WIDE"));
  const git = (...args: string[]): Floor => [`\`git ${args[0]}\``, () => run(["git", ...args], large)];
  const floorOf = (work: string) =>
    work.includes("diff") ? git("diff", "main", branch) : /SDK .(triage|worktrees)/.test(work) && git("status");
  type Task = (site: Awaited<ReturnType<typeof grown>>, at: number) => unknown;
  async function time(work: string, task: Task, usualFloor: Floor, turns: number) {
    const tasks = sites.map((site, at) => () => task(site, at));
    const [floorName, floorTask] = floorOf(work) || usualFloor;
    await inTurns(1, ...tasks);
    const [floor, usual, tenfold] = await inTurns(turns, floorTask, ...tasks);
    growths.push({ work, value: tenfold / usual });
    const against = `usual size ${ms(usual)}; ${floorName} ${ms(floor)}`;
    rows.push({ work: `${work}, tenfold`, ours: ms(tenfold), against, value: tenfold / floor, unit: "x" });
  }

  for (const line of COMMANDS) {
    const task: Task = ({ lab, filled }) => run([BIN, ...filled(line).split(" ")], lab);
    await time(`\`${line}\``, task, ["`node -e 0`", () => run(NODE, sites[0].lab)], 3);
  }

  const sdk = await import("../dist/sdk.js");
  const query = () => {
    using database = new DatabaseSync(join(sites[0].lab.root, ".autoloop/journal.db"));
    database.prepare("select * from runs limit 1").get();
  };
  for (const [name, given] of Object.entries(OPERATIONS)) {
    const task: Task = ({ lab, filled }) => {
      const args = filled(given);
      return sdk[name](...args.slice(0, -1), { ...Object(args.at(-1)), cwd: lab.dir, env: lab.env });
    };
    await time(`SDK \`${name}\``, task, ["open the journal and read a row", query], 5);
  }

  const servers = await Promise.all(sites.map(async ({ lab }) => open.use(await connect(lab))));
  for (const [name, input] of Object.entries(TOOLS))
    await time(
      `MCP \`${name}\``,
      ({ filled }, at) => servers[at].call(name, filled(input)),
      ["a ping", servers[0].ping],
      5,
    );

  type Request = (hub: Awaited<ReturnType<typeof client>>, site: Parameters<Task>[0]) => unknown;
  async function timeRequest(work: string, request: Request) {
    using connections = new DisposableStack();
    const hubs = await Promise.all(sites.map(async ({ toHub }) => connections.use(await toHub())));
    await time(work, (site, at) => request(hubs[at], site), ["`/healthz`", () => hubs[0].send("GET /healthz", "")], 9);
  }
  for (const [line, kind, body] of REQUESTS)
    await timeRequest(`\`${line}\``, (hub, { filled, keys }) =>
      hub.send(filled(line), keys[kind], body && JSON.stringify(filled(body))),
    );
  await timeRequest("A signed webhook from GitHub", deliver);
  using crowd = new DisposableStack();
  const senders = await Promise.all(
    sites.map(({ toHub }) => Promise.all(Array.from({ length: 64 }, async () => crowd.use(await toHub())))),
  );
  const burst =
    (type: string): Task =>
    ({ filled, keys }, at) =>
      Promise.all(
        senders[at].map(({ send }) =>
          send("POST /v1/events", keys.source, JSON.stringify(filled({ id: "NEW", type, subject: "NEW" }))),
        ),
      );
  await time(
    "64 events at once, each with a round of its own",
    burst("work"),
    ["64 that match no rule", () => burst("news")(sites[1], 1)],
    15,
  );

  const [{ work, value }] = growths.sort((a, b) => b.value - a.value);
  return [
    ...rows,
    {
      work: "The most that any of these grows, tenfold",
      ours: work,
      against: "its usual size",
      value,
      unit: "x",
      target: 10,
    },
  ];
}
