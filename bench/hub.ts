/** The whole `up` process, beside a bare server that does the least that could be called the same work. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { BIN, createLab, expectEqual, interleaved, type Lab, median, type Row, ratio } from "./lab.ts";

const CONNECTIONS = 64;
const TURNS = 5;
const TURN_MS = 1_000;
const STARTS = 200;
const WARM_UP = 20;
/** V8 gives back what starting up left over about eight seconds after a process goes quiet. */
const IDLE_MS = 12_000;
const JOBS = 100;
const POLLS = 1_000;
const PAST_ROUNDS = 200_000;

/** One kept-alive connection. It is a bare socket, so that the client takes little of the machine from the server. */
export async function client(port: number) {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true }).setEncoding("latin1");
  await once(socket, "connect");
  let [text, waiting] = ["", Promise.withResolvers<string>()];
  waiting.resolve("");
  socket.on("error", (error) => waiting.reject(error));
  socket.on("end", () => waiting.reject(new Error("the server closed the connection")));
  socket.on("data", (chunk) => {
    text += chunk;
    const bodyAt = text.indexOf("\r\n\r\n") + 4;
    if (!(text.length >= bodyAt + Number(/content-length: (\d+)/i.exec(text)?.[1]))) return;
    if (text.startsWith("HTTP/1.1 200")) waiting.resolve(text.slice(bodyAt));
    else waiting.reject(new Error(text));
    text = "";
  });
  function send(line: string, key: string, body = "", ...more: string[]) {
    if (!socket.writable) throw new Error("the server closed the connection");
    waiting = Promise.withResolvers();
    const headers = ["Host: localhost", `Authorization: Bearer ${key}`, `Content-Length: ${body.length}`, ...more];
    socket.write(`${line} HTTP/1.1\r\n${headers.join("\r\n")}\r\n\r\n${body}`);
    return waiting.promise;
  }
  return { send, [Symbol.dispose]: () => void socket.destroy() };
}

type Client = Awaited<ReturnType<typeof client>>;

let sent = 0;
const post = ({ send }: Client, type: string) =>
  send("POST /v1/events", "source", JSON.stringify({ id: `e${++sent}`, type, summary: "Something happened" }));

async function listening(lab: Lab, [program, ...args]: string[]) {
  const child = spawn(program, args, { cwd: lab.dir, env: lab.env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "close");
  const [line] = await Promise.race([once(child.stdout, "data"), ended]);
  const port = Number(/127\.0\.0\.1:(\d+)/.exec(String(line))?.[1]);
  return {
    url: `http://127.0.0.1:${port}/`,
    client: () => client(port),
    megabytes: () =>
      (Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]) * 1024) / 1e6,
    async [Symbol.asyncDispose]() {
      child.kill();
      await ended;
    },
  };
}

type Server = Awaited<ReturnType<typeof listening>>;

/** One rule, whose agent notes when it started. */
function hubLab({ timezone, channels }: { timezone?: string; channels?: object } = {}): Lab {
  const lab = createLab(100);
  lab.program("agent", 'echo $EPOCHREALTIME >> "$LAB/starts"; echo Done.');
  const files = {
    "rules.json": {
      timezone,
      sources: { local: { name: "Local" } },
      agents: { agent: { name: "Agent", worker: "here", use: "command", command: [join(lab.root, "bin/agent")] } },
      rules: [{ name: "work", when: { source: "local", types: ["work"] }, to: "agent", cwd: lab.dir }],
    },
    "config.json": { owner: "owner", source: { name: "local", key: "source" }, channels },
  };
  mkdirSync(join(lab.root, ".autoloop"));
  for (const [name, value] of Object.entries(files))
    writeFileSync(join(lab.root, ".autoloop", name), JSON.stringify(value));
  writeFileSync(join(lab.root, "starts"), "");
  return lab;
}

const hubIn = (lab: Lab) => listening(lab, [BIN, "up", "--port", "0"]);

const bareIn = (lab: Lab, ...nodeFlags: string[]) =>
  listening(lab, [
    process.execPath,
    ...nodeFlags,
    join(import.meta.dirname, "bare-server.cjs"),
    join(lab.root, "bare.db"),
    join(lab.root, "bin/agent"),
  ]);

/** What `measure` gives for each, taking turns so that load falls on all alike. */
async function inTurns<T>(all: T[], turns: number, measure: (each: T) => Promise<number>): Promise<number[][]> {
  const samples = all.map((): number[] => []);
  for (let turn = 0; turn < turns; turn++)
    for (const [at, each] of all.entries()) samples[at].push(await measure(each));
  return samples;
}

export async function hubEvents(): Promise<Row[]> {
  using lab = hubLab();
  await using hub = await hubIn(lab);
  await using bare = await bareIn(lab);
  let stored = 0;
  async function perSecond(server: Server) {
    const [start, before] = [performance.now(), sent];
    const sender = async () => {
      using connection = await server.client();
      while (performance.now() - start < TURN_MS) await post(connection, "news");
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, sender));
    if (server === hub) stored += sent - before;
    return ((sent - before) * 1000) / (performance.now() - start);
  }
  const [ours, floor] = (await inTurns([hub, bare], TURNS, perSecond)).map(median);
  using journal = new DatabaseSync(join(lab.root, ".autoloop/journal.db"));
  expectEqual(journal.prepare("select count(*) as count from hub_events").get()?.count, stored);
  const work = `Durable events a second that match no rule, ${CONNECTIONS} connections`;
  const against = `bare server, a commit each ${floor.toFixed(0)}`;
  return [{ work, ours: ours.toFixed(0), against, value: ours / floor, unit: "x", target: 4, higherIsBetter: true }];
}

async function finish(connection: Client, reply: string): Promise<void> {
  const line = `GET /v1/events/${JSON.parse(reply).event}`;
  while (JSON.parse(await connection.send(line, "source")).runs[0].state !== "done") await sleep(5);
}

export async function hubStart(): Promise<Row[]> {
  using lab = hubLab();
  await using hub = await hubIn(lab);
  await using bare = await bareIn(lab);
  using toHub = await hub.client();
  using toBare = await bare.client();
  const starts = () => lab.read("starts").split("\n").slice(0, -1);
  async function delay(connection: Client) {
    const before = starts().length;
    const postedAt = performance.timeOrigin + performance.now();
    const reply = await post(connection, "work");
    do await sleep(20);
    while (starts().length === before);
    if (connection === toHub) await finish(connection, reply);
    return Number(starts()[before]) * 1000 - postedAt;
  }
  const all = await inTurns([toHub, toBare], WARM_UP + STARTS, delay);
  await sleep(IDLE_MS);
  // Both servers have closed their idle connections by now.
  using againToHub = await hub.client();
  using againToBare = await bare.client();
  const [restedFloor, rested] = [await delay(againToBare), await delay(againToHub)];
  const [ours, floor] = all.map((samples) => samples.slice(WARM_UP).sort((a, b) => a - b));
  const row = (name: string, ours: number, floor: number, target?: number) =>
    ratio(`Event posted to agent started, ${name}`, ours, floor, "commit and spawn", target);
  const at = (name: string, share: number) => {
    const rank = Math.ceil(STARTS * share) - 1;
    return row(name, ours[rank], floor[rank], 5);
  };
  return [
    at("median", 0.5),
    at("p99", 0.99),
    row("the first, which loads the engine", all[0][0], all[1][0]),
    row("one after a rest", rested, restedFloor),
  ];
}

async function megabytesPolled(server: Server, key: string): Promise<number> {
  using connections = new DisposableStack();
  let ended = 0;
  for (let count = 0; count < POLLS; count++) {
    const { send } = connections.use(await server.client());
    send("GET /v1/cards/next?wait=50", key).then(
      () => ended++,
      () => ended++,
    );
  }
  await sleep(1_000);
  expectEqual(ended, 0);
  return server.megabytes();
}

/** The floor is the leanest server that Node allows. One written the usual way, with `import`, is shown beside it. */
export async function hubMemory(): Promise<Row[]> {
  await using open = new AsyncDisposableStack();
  const lab = open.use(hubLab());
  const { key } = lab.autoloop("key", "new", "channel", "pager");
  const bare = open.use(await bareIn(lab));
  const usual = open.use(await bareIn(open.use(hubLab()), "--import=node:http"));
  const hubWith = async (settings = {}) => open.use(await hubIn(open.use(hubLab(settings))));
  // The others then find the compile cache filled, as every start but a machine's first does.
  await (await hubIn(lab))[Symbol.asyncDispose]();
  const hub = open.use(await hubIn(lab));
  const worked = await hubWith();
  const withChannel = await hubWith({ channels: { team: { use: "slack", url: worked.url } } });
  const abroad = await hubWith({ timezone: "Pacific/Chatham" });
  {
    using connection = await worked.client();
    for (let count = 0; count < JOBS; count++) await finish(connection, await post(connection, "work"));
  }
  await sleep(IDLE_MS);
  const row = (state: string, ours: number, floor: number, target?: number, floorName = "bare server"): Row => ({
    work: `Hub memory, ${state}`,
    ours: `${ours.toFixed(1)} MB`,
    against: `${floorName} ${floor.toFixed(1)} MB`,
    ...{ value: ours / floor, unit: "x", target },
  });
  return [
    row("idle", hub.megabytes(), bare.megabytes(), 1.2),
    row("idle", hub.megabytes(), usual.megabytes(), 1.2, "the same with `import` of node:http"),
    row("idle, with a channel", withChannel.megabytes(), bare.megabytes()),
    row("idle, in another time zone", abroad.megabytes(), bare.megabytes()),
    row(`idle after ${JOBS} jobs`, worked.megabytes(), bare.megabytes()),
    row("1,000 open polls", await megabytesPolled(hub, key), await megabytesPolled(bare, key), 1.2),
  ];
}

export async function hubStatus(): Promise<Row[]> {
  using fullLab = hubLab();
  using emptyLab = hubLab();
  {
    await using hub = await hubIn(fullLab);
    using connection = await hub.client();
    await finish(connection, await post(connection, "work"));
  }
  copyJob(join(fullLab.root, ".autoloop/journal.db"), PAST_ROUNDS - 1);
  await using full = await hubIn(fullLab);
  await using empty = await hubIn(emptyLab);
  using toFull = await full.client();
  using toEmpty = await empty.client();
  const state = ({ send }: Client) => send("GET /v1/state", "owner");
  const { totals, runs } = JSON.parse(await state(toFull));
  expectEqual(`${totals.done} ${runs[0].run}`, `${PAST_ROUNDS} ${PAST_ROUNDS}`);
  const requests = await inTurns([toFull, toEmpty], 101, async (connection) => {
    const start = performance.now();
    await state(connection);
    return performance.now() - start;
  });
  const commands = [fullLab, emptyLab].map(({ root }) => ["env", `AUTOLOOP_HOME=${root}/.autoloop`, BIN, "status"]);
  const times = {
    "`GET /v1/state`": requests.map(median),
    "`status`": interleaved(commands, { env: fullLab.env }, 21),
  };
  return Object.entries(times).map(([what, [ours, floor]]) =>
    ratio(`${what}, a hub with 200,000 rounds`, ours, floor, "an empty hub", 2),
  );
}

/** Fills the journal with copies of one real job: its event, its facts and its run. */
function copyJob(file: string, copies: number): void {
  using database = new DatabaseSync(file);
  database.exec(`pragma synchronous = off; begin; create temp table copies as
    with recursive counter(n) as (select 1 union all select n + 1 from counter where n < ${copies}) select n from counter`);
  const [job, event, run] = ["job + n", "event + n", "'copy-' || n"];
  const changes: Record<string, Record<string, string>> = {
    hub_events: { id: "id + n", key: run },
    jobs: { id: "id + n", run_id: run },
    job_events: { job, event },
    facts: { seq: "null", job, event },
    runs: { id: run },
    rounds: { run_id: run },
  };
  for (const [table, changed] of Object.entries(changes)) {
    const columns = database.prepare(`select name from pragma_table_info('${table}')`).all();
    const values = columns.map(({ name }) => changed[String(name)] ?? `"${name}"`);
    database.exec(`insert into ${table} select ${values} from copies, ${table}`);
  }
  database.exec(`update rule_states set done = done + ${copies}; commit`);
}
