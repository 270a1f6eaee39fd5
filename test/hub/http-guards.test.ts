import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { limiter } from "../../src/http/limits.js";
import { ROUTES } from "../../src/http/routes.js";
import { rulesOf, writeHome } from "../support/hub.js";
import { test, until } from "../support/project.js";
import { hubWithKeys, KEYS, open, start } from "./http-support.js";

const event = { id: "e", type: "note" };

/** Writes some bytes, and gathers what comes back until the hub hangs up. */
function raw(url: string, text: string) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  const reply = { text: "", socket, closed: new Promise((resolve) => socket.on("close", resolve)) };
  socket.on("data", (data) => {
    reply.text += data;
  });
  socket.write(text.replaceAll("\n", "\r\n"));
  return reply;
}

test("F45: every route but health refuses no key, a made-up key, and each wrong kind", async ({ create }) => {
  const hub = await hubWithKeys(create, { top: { sources: { local: { name: "Local", adapter: "github" } } } });
  const { seq } = await hub.state();
  expect(ROUTES.filter(({ access }) => access === "open").map(({ path }) => path)).toEqual(["/healthz"]);
  const seen = new Set();
  for (const { method, path, access } of ROUTES.filter(({ access }) => access !== "open")) {
    const line = `${method} ${path.replaceAll("<number>", "1").replaceAll("<name>", "local")}`;
    const wrong = Object.entries(hub.keys).filter(([kind]) => !access.includes(kind));
    for (const key of [undefined, "made-up", ...wrong.map(([, key]) => key)]) {
      const { status } = await hub.send(line, { key, body: method === "POST" ? event : undefined });
      expect([401, 429], `${line} with ${key}`).toContain(status);
      seen.add(status);
    }
  }
  await until(async () => (await hub.send("GET /v1/state")).status === 429);
  expect(seen).toContain(401);
  expect((await hub.send("GET /v1/state", { key: KEYS.owner })).json.seq).toBe(seq);
  expect((await hub.send("GET /healthz")).json).toMatchObject({ ok: true });
  expect((await hub.send("HEAD /healthz")).status).toBe(200);
  const work = await hub.send("GET /v1/work?wait=5", { key: KEYS.worker });
  expect([work.status, work.json.error]).toEqual([501, expect.stringContaining("worker routes are not offered")]);
});

test("F45: a foreign Host or Origin is refused even with the key, and the public URL is not", async ({ create }) => {
  const hub = await hubWithKeys(create, { config: { hub: { publicUrl: "https://hub.example/auto" } } });
  const { host, port, hostname } = new URL(hub.url);
  const status = async (headers) => (await hub.send("GET /v1/state", { key: KEYS.owner, headers })).status;
  expect(hostname).toBe("127.0.0.1");
  for (const host of ["other.example", `localhost.other.example:${port}`, "127.0.0.1.example", "192.0.2.1", "a:b:c"]) {
    expect(await status({ host }), host).toBe(403);
  }
  for (const origin of ["null", "http://127.0.0.1:1", "https://hub.example.org", "http://hub.example"]) {
    expect(await status({ origin }), origin).toBe(403);
  }
  const own = [{ host: `LOCALHOST:${port}` }, { host: `[::1]:${port}` }, { origin: `http://${host}` }];
  for (const headers of [...own, { host: "hub.example", origin: "https://hub.example" }]) {
    expect(await status(headers)).toBe(200);
  }
});

test("oversized, malformed and unfinished requests are refused, and change nothing", async ({ create }) => {
  const hub = await hubWithKeys(create);
  const { seq } = await hub.state();
  const head = `POST /v1/events HTTP/1.1\nHost: localhost\nAuthorization: Bearer ${KEYS.source}\n`;
  const [silent, slow] = [raw(hub.url, ""), raw(hub.url, head)];
  const announced = raw(hub.url, `${head}Content-Length: 2000000000\nExpect: 100-continue\n\n`);
  const unannounced = raw(hub.url, `${head}Transfer-Encoding: chunked\n\n200000\n${"x".repeat(2 ** 21)}`);
  raw(hub.url, `${head}Content-Length: 99\n\n${JSON.stringify(event)}`).socket.end();
  const post = (body) => hub.send("POST /v1/events", { key: KEYS.source, body });
  expect((await post(Buffer.alloc(5_000_000))).status).toBe(413);
  const bad = [
    ["{", "not JSON"],
    [Buffer.from('{"id":"\xff","type":"a"}', "latin1"), "UTF-8"],
    ["[".repeat(500_000), "not JSON"],
    [[], "object"],
    [{ type: "a" }, '"id"'],
    [{ ...event, cwd: "/" }, '"cwd"'],
    [{ ...event, sender: { name: "me", isTrusted: true } }, '"sender"'],
    [{ ...event, subject: "$(id)" }, '"subject"'],
  ];
  for (const [body, words] of bad) {
    expect(await post(body)).toMatchObject({ status: 400, json: { error: expect.stringContaining(words) } });
  }
  const lines = { "GET /v1/state?before=x": 400, "POST /v1/rules/%ff/run": 400, "GET /v1/events": 404, "GET //": 404 };
  for (const [line, status] of Object.entries(lines)) {
    expect((await hub.send(line, { key: KEYS.owner })).status, line).toBe(status);
  }
  await Promise.all([silent, slow, announced, unannounced].map(({ closed }) => closed));
  expect([slow, announced, unannounced].map(({ text }) => text.slice(9, 12))).toEqual(["408", "413", "413"]);
  expect((await hub.state()).seq).toBe(seq);

  const patient = raw(hub.url, `${head}Content-Length: ${2 ** 20}\nExpect: 100-continue\nConnection: close\n\n`);
  await until(() => patient.text.includes("100 Continue"));
  patient.socket.write(`\ufeff${JSON.stringify(event)}`.padEnd(2 ** 20 - 2));
  await patient.closed;
  expect(patient.text).toContain('"duplicate":false');
});

test("a key is printed once, kept as a hash, and removed at once with its polls and streams", async ({ create }) => {
  const project = create({ git: "none" });
  const hub = await start(project, { rules: rulesOf(project) });
  const made = async (...words: string[]) => (await project.cli("key", "new", ...words)).stdout.trim();
  const [phone, pager] = await Promise.all([made("owner", "phone"), made("channel", "pager")]);
  expect(phone).toMatch(/^[\w-]{43}$/);
  expect(statSync(join(project.home, "token")).mode & 0o777).toBe(0o600);
  for (const file of ["journal.db", "journal.db-wal"]) {
    expect(readFileSync(join(project.home, file), "latin1")).not.toMatch(new RegExp(`${phone}|${hub.token}`));
  }
  const mistakes = ["new owner phone", "new sauce ci", "new source Ci", "new worker mini", "remove source ci"];
  const refusals = await Promise.all(mistakes.map((words) => project.cli("key", ...words.split(" "))));
  expect(refusals.map(({ code, stdout }) => [code, stdout])).toEqual(mistakes.map(() => [1, ""]));
  expect((await project.json("key", "list")).map(({ name }) => name)).toEqual(["token", "pager", "phone"]);

  const poll = hub.send("GET /v1/cards/next?wait=50", { key: pager });
  const stream = await open(hub.url, "GET /v1/stream", { key: phone });
  expect((await hub.send("DELETE /v1/keys/channel/pager", { key: phone })).json).toEqual({ ok: true, changed: true });
  expect((await poll).status).toBe(401);
  await project.cli("key", "remove", "owner", "phone");
  expect((await hub.send("GET /v1/state", { key: phone })).status).toBe(401);
  await stream.ended;

  await hub.stop();
  const again = await start(project);
  expect(again.token).toBe(hub.token);
  await again.stop();
  await project.cli("key", "remove", "owner", "token");
  const renewed = await start(project);
  expect((await renewed.send("GET /v1/state", { key: hub.token })).status).toBe(401);
  expect(await renewed.state()).toHaveProperty("totals");
});

test("a peer's keys go on working, but not one that was replaced or removed", async ({ create }) => {
  const project = create({ git: "none" });
  mkdirSync(project.home);
  const peer = new DatabaseSync(join(project.home, "hub.db"));
  peer.exec("create table projections (collection text, key text, data text)");
  for (const [kind, name] of [
    ["source", "ci"],
    ["source", "alerts"],
    ["owner", "former"],
  ]) {
    const hash = createHash("sha256").update(`${name}-key`).digest("hex");
    peer.prepare("insert into projections values ('keys', ?, ?)").run(name, JSON.stringify({ kind, name, hash }));
  }
  peer.close();
  const config = { owner: "first", source: { name: "local", key: "local-key" } };
  const statuses = async (hub) =>
    [
      ...(await Promise.all(
        ["ci", "alerts", "local"].map((name) => hub.send("POST /v1/events", { key: `${name}-key`, body: event })),
      )),
      ...(await Promise.all(["former-key", "first", "second"].map((key) => hub.send("GET /v1/state", { key })))),
    ].map(({ status }) => status);
  const hub = await start(project, { rules: rulesOf(project, [{ when: { source: "local", types: ["a"] } }]), config });
  expect(await statuses(hub)).toEqual([200, 200, 200, 401, 200, 401]);
  for (const name of ["ci", "local"]) await hub.send(`DELETE /v1/keys/source/${name}`, { key: "first" });
  await hub.stop();
  writeHome(project, "config.json", { ...config, owner: "second" });
  expect(await statuses(await start(project))).toEqual([401, 200, 401, 401, 401, 200]);
});

test("a rate limit allows its burst, then its pace, to each sender apart", () => {
  const allows = limiter();
  const tries = (who: string, atMs: number) => [1, 2, 3, 4].filter(() => allows(who, { burst: 3, perSecond: 2 }, atMs));
  expect([tries("a", 0), tries("b", 0), tries("a", 1_000), tries("a", 99_000)].map(({ length }) => length)).toEqual([
    3, 3, 2, 3,
  ]);
});
