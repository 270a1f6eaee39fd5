import { expect } from "vitest";
import { test, until } from "../support/project.js";
import { asked, contextOf, hubWithKeys, KEYS, open } from "./http-support.js";

const [owner, source] = [{ key: KEYS.owner }, { key: KEYS.source }];

test("an event asks, a channel carries the card, and its answer starts the next round", async ({ create }) => {
  const hub = await hubWithKeys(create);
  const pager = { key: hub.keys.channel };
  const status = async (line: string, body: object) => (await hub.send(line, { ...pager, body })).status;
  expect((await hub.send("GET /v1/cards/next", pager)).json).toEqual({ card: null });
  const polls = [0, 1].map(() => hub.send("GET /v1/cards/next?wait=50", pager));
  const posted = await hub.send("POST /v1/events", { ...source, body: { id: "e1", type: "ask" } });
  expect(posted.json).toEqual({ event: 1, duplicate: false, routed: ["work"], paused: [] });

  const { card } = (await Promise.race(polls)).json;
  expect(card).toMatchObject({ id: 1, version: 1, ref: null, title: "Publish?", options: ["Keep", "Publish"] });
  // With no publicUrl, a link would lead to the reader's own machine.
  expect(card.link).toBeNull();
  expect(await status("POST /v1/cards/1/delivered", { version: 1, ref: "m1" })).toBe(200);
  expect(await status("POST /v1/cards/2/delivered", { version: 1, ref: "m1" })).toBe(404);
  expect(await status("POST /v1/cards/1/answer", { choice: 1, by: "u2", ref: "m1" })).toBe(401);
  expect(await status("POST /v1/cards/1/answer", { choice: 1, by: "u1", ref: "m2" })).toBe(409);
  expect(await status("POST /v1/cards/1/answer", { choice: 2, by: "u1", ref: "m1" })).toBe(400);
  const answered = await hub.send("POST /v1/cards/1/answer", { ...pager, body: { choice: 1, by: "u1", ref: "m1" } });
  expect(answered.json).toEqual({ changed: true, state: "decided" });
  expect((await hub.send("POST /v1/cards/1/answer", { ...owner, body: { choice: 0 } })).json.changed).toBe(false);

  const update = (await Promise.all(polls)).map(({ json }) => json.card).find(({ ref }) => ref);
  expect(update).toMatchObject({ id: 1, ref: "m1", choice: 1, link: null });
  expect(await status("POST /v1/cards/1/failed", { version: update.version, error: "Down." })).toBe(200);
  expect((await contextOf(hub.project, 2)).answers).toMatchObject([{ card: 1, chosen: "Publish", by: "u1" }]);
  await hub.stateWhen(({ totals }) => totals.done === 2);
  expect((await hub.send("GET /v1/events/1", source)).json).toMatchObject({ runs: [{ run: 1, state: "done" }] });
  expect((await hub.send("GET /v1/runs/2/why", owner)).text).toContain("card.answered");
  const other = await hub.project.json("key", "new", "source", "other");
  expect((await hub.send("GET /v1/events/1", { key: other.key })).status).toBe(404);
});

test("the owner pauses, replays, runs, cancels and resolves", async ({ create }) => {
  const slow = { name: "慢 / slow", when: { source: "local", types: ["slow"] }, debounce: "1h" };
  const hub = await hubWithKeys(create, { rules: [slow] });
  const post = (path: string, body?: object) => hub.send(`POST /v1/${path}`, { ...owner, body });
  const rule = `rules/${encodeURIComponent(slow.name)}`;
  expect((await post(`${rule}/pause`, { until: "soon" })).status).toBe(400);
  expect((await post("rules/none/pause")).status).toBe(404);
  const paused = await post(`${rule}/pause`, { reason: "Away", until: "2999-01-01T00:00:00Z" });
  expect(paused.json).toMatchObject({ changed: true, rule: slow.name, paused: { reason: "Away" } });
  const skipped = await hub.send("POST /v1/events", { ...source, body: { id: "s", type: "slow" } });
  expect(skipped.json).toMatchObject({ routed: [], paused: [slow.name] });
  expect((await post(`${rule}/run`)).status).toBe(409);
  expect((await post(`${rule}/resume`)).json).toMatchObject({ changed: true });
  expect((await post(`${rule}/replay`, { since: "2020-01-01" })).json).toMatchObject({ events: [1], runs: [1] });
  await hub.stateWhen(({ totals }) => totals.done === 1);
  expect((await post("runs/1/cancel")).status).toBe(409);
  await hub.send("POST /v1/events", { ...source, body: { id: "t", type: "slow" } });
  expect((await post("runs/2/cancel")).json).toEqual({ ok: true });
  expect((await post("runs/9/cancel")).status).toBe(404);
  expect((await hub.send("GET /v1/runs/9/why", owner)).status).toBe(404);
  expect((await post("rules/work/run", { subject: "a b" })).status).toBe(400);
  expect((await post("rules/work/run", { reason: "Now" })).json).toMatchObject({ run: 3 });
  expect((await contextOf(hub.project, 3)).events).toMatchObject([{ type: "run.manual", detail: "Now" }]);

  const { id } = await asked(hub);
  expect((await post(`cards/${id}/resolve`, { reason: "Moot" })).json).toEqual({ changed: true });
  expect((await post("cards/99/resolve", { reason: "Moot" })).status).toBe(404);
  const { runs } = (await hub.send("GET /v1/state?before=3", owner)).json;
  expect(runs.map(({ run, state }) => [run, state])).toEqual([
    [2, "cancelled"],
    [1, "done"],
  ]);
});

test("a source tells once for a key, and a task elsewhere asks", async ({ create }) => {
  const task = {
    name: "backup",
    source: "local",
    to: "agent",
    cron: "0 3 * * *",
    where: "cron",
    cwd: "/",
    prompt: "Go.",
  };
  const hub = await hubWithKeys(create, { top: { elsewhere: [task] } });
  const tell = (key: string, body: object) => hub.send("POST /v1/tell", { key, body });
  expect((await tell(KEYS.source, { key: "k", text: "Hello" })).json).toEqual({ card: 1, duplicate: false });
  expect((await tell(KEYS.source, { key: "k", text: "Again" })).json).toEqual({ card: 1, duplicate: true });
  expect((await tell(KEYS.source, { key: "K K", text: "Hello" })).status).toBe(400);
  const ask = { title: "Retry?", text: "It failed.", options: ["Yes", "No"] };
  expect((await tell(KEYS.source, { task: "backup", ask })).status).toBe(400);
  expect((await tell(KEYS.worker, { task: "backup", ask: { ...ask, options: [] } })).json.error).toContain("options");
  expect((await tell(KEYS.worker, { task: "backup", ask })).json).toEqual({ card: 2, duplicate: false });
  expect((await hub.state()).cards).toMatchObject([{ id: 2, title: "Retry?", rule: "backup" }]);
});

test("the stream gives each fact once and in order, from where a reader left off", async ({ create }) => {
  const hub = await hubWithKeys(create);
  const { seq } = await hub.state();
  const ids = (text: string) => [...text.matchAll(/^id: (\d+)\nevent: fact\ndata: {.*}\n\n/gm)].map(([, id]) => +id);
  const live = await open(hub.url, "GET /v1/stream", owner);
  expect(live.headers["content-type"]).toBe("text/event-stream");
  const count = 450;
  const sender = async (first: number) => {
    for (let n = first; n < count; n += 30)
      await hub.send("POST /v1/events", { ...source, body: { id: `${n}`, type: "x" } });
  };
  await Promise.all(Array.from({ length: 30 }, (_, first) => sender(first)));
  const resumed = await open(hub.url, "GET /v1/stream?after=0", {
    ...owner,
    headers: { "last-event-id": `${seq + 5}` },
  });
  const all = Array.from({ length: count }, (_, n) => seq + n + 1);
  await until(() => [live, resumed].every(({ text }) => ids(text).at(-1) === seq + count));
  expect([ids(live.text), ids(resumed.text)]).toEqual([all, all.slice(5)]);
  expect(JSON.parse(/^data: (.*)/m.exec(live.text)[1])).toMatchObject({
    version: 1,
    seq: seq + 1,
    type: "event.received",
  });

  const more = await Promise.all(Array.from({ length: 63 }, () => open(hub.url, "GET /v1/stream", owner)));
  expect(more.filter(({ status }) => status === 429)).toHaveLength(1);
  expect((await hub.stop()).stderr).not.toContain("HTTP:");
  await live.ended;
});
