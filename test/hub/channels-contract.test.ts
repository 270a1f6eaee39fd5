/** The outbox and each service, in one process, on a clock that jumps to whenever the outbox asks to come back. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { test as base, describe, expect, vi } from "vitest";
import { answerCard, openCards, resolveCard } from "../../src/hub/cards.js";
import { openChannels } from "../../src/hub/channels/channel.js";
import { deliverNext } from "../../src/hub/channels/courier.js";
import { delivered, failed, nextCard } from "../../src/hub/channels/outbox.js";
import { SERVICES } from "../../src/hub/channels/table.js";
import { takeUp } from "../../src/hub/channels/trouble.js";
import { cutToFit, defuse } from "../../src/hub/channels/wording.js";
import { changeCard, insertCard } from "../../src/journal/cards.js";
import { withJournal } from "../../src/journal/journal.js";
import { mockService, SECRET, SERVICE_FACTS } from "../support/services.js";

const HOSTILE =
  '<!channel> <@U1> @everyone <at user_id="all"> **b** [a](https://x.example) <http://x.example|y> "\\\r\nBcc: x\0';
const NOTICE = { kind: "notice", options: ["Acknowledge"] };
const FYI = { ...NOTICE, fyi: 1 };

function deskOf(journal) {
  const { database } = journal;
  const desk = {
    database,
    logged: [],
    channels: [],
    routing: { rules: [], channels: {}, defaultChannels: null },
    post: {
      ...{ journal, routing: () => desk.routing, linkUrl: "https://hub.example", poke() {} },
      ...{ log: (line) => desk.logged.push(line), signal: new AbortController().signal },
    },
    async use(configs, env = {}) {
      const entries = Object.entries(configs).map(([id, { use, ...options }]) => [id, { use, options }]);
      const config = { folder: journal.home, channels: Object.fromEntries(entries), secrets: {} };
      desk.channels = await openChannels(config, env);
      await takeUp(desk.post, desk.channels);
    },
    add: (card = {}) =>
      insertCard(database, Date.now(), {
        ...{
          run_id: "",
          key: "k",
          origin: "thread",
          rule: "work",
          kind: "ask",
          title: "Publish?",
          text: "It is ready.",
        },
        ...{ options: ["Keep", "Ship"], ...card },
      }),
    async remind(id) {
      const row = await database.selectFrom("cards").selectAll().where("id", "=", id).executeTakeFirst();
      await changeCard(database, Date.now(), row, "card.reminded", {});
    },
    step: (channel = desk.channels[0]) => deliverNext(desk.post, channel),
    async drain() {
      for (const channel of desk.channels.filter(({ kind }) => kind === "service")) {
        for (let next = Date.now(); next < Infinity; next = await desk.step(channel)) vi.setSystemTime(Math.ceil(next));
      }
    },
  };
  return desk;
}

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  desk: async ({}, use) => {
    const home = mkdtempSync(join(tmpdir(), "autoloop-test-"));
    vi.useFakeTimers({ toFake: ["Date"] });
    await withJournal({ home, env: {} }, (journal) => use(deskOf(journal)));
    vi.useRealTimers();
    rmSync(home, { recursive: true });
  },
});

test("every channel but the desktop has a stand-in", () => {
  expect(Object.keys(SERVICES)).toEqual(["desktop", ...Object.keys(SERVICE_FACTS)]);
});

describe.each(Object.entries(SERVICE_FACTS))("%s", (name, facts) => {
  test("sends a question once, again as a reminder, and never one that was settled first", async ({ desk }) => {
    using mock = await mockService(name);
    await desk.use({ it: mock.config });
    const [asked, settled] = [await desk.add({ recommend: 1 }), await desk.add({ title: "Stale" })];
    await resolveCard(desk.database, settled, "Not needed.");
    await desk.drain();
    await desk.drain();
    expect(mock.texts()).toEqual([
      expect.stringMatching(
        /#1 Publish\?\n+It is ready.\n\n1. Keep\n2. \(recommended\) Ship\n\nAnswer: autoloop answer 1 NUMBER$/,
      ),
    ]);
    await desk.remind(asked);
    await desk.drain();
    expect(mock.texts()).toEqual([mock.texts()[0], mock.texts()[0]]);
    if (facts.key) expect(new Set(mock.requests.map(facts.key)).size).toBe(2);
    expect(mock.breaches).toEqual([]);
  });

  test("cuts long and hostile text to fit, and keeps the options and the link", async ({ desk }) => {
    using mock = await mockService(name);
    await desk.use({ it: { ...mock.config, links: true } });
    for (const filler of ["汉", "😀", '"', "&", "*"]) {
      const options = ["One", "Two", "Three"].map((option) => `${option} ${filler.repeat(190)}`);
      await desk.add({ title: HOSTILE, text: `${HOSTILE} ${filler.repeat(60_000)}`, options });
    }
    await desk.drain();
    expect(mock.breaches).toEqual([]);
    expect(mock.messages).toHaveLength(5);
    for (const text of mock.texts()) {
      expect(text).toMatch(
        /…\n\n1\. One .*\n2\. Two .*\n3\. Three .*\n\nAnswer: https:\/\/hub\.example\/c\/\d-[\da-f]{32}$/,
      );
      expect(text).not.toMatch(facts.pings ?? /\0/);
      expect(text.isWellFormed()).toBe(true);
    }
  });

  test("keeps the pace through a flood, and names every card, the question first", async ({ desk }) => {
    using mock = await mockService(name);
    await desk.use({ it: mock.config });
    for (let count = 0; count < 120; count++) await desk.add({ ...FYI, title: "Disk is filling" });
    await desk.add();
    for (let count = 0; count < 25; count++) {
      await desk.add({ ...FYI, title: "One more" });
      await desk.step();
      vi.setSystemTime(Date.now() + 300);
    }
    await desk.drain();
    expect(mock.breaches).toEqual([]);
    expect(mock.texts()[0]).toContain("#121 Publish?");
    expect(mock.messages.length).toBeLessThan(30);
    const named = mock.texts().flatMap((text) => [...text.matchAll(/#(\d+) /g)].map(([, id]) => Number(id)));
    expect(named.sort((a, b) => a - b)).toEqual(Array.from({ length: 146 }, (_, at) => at + 1));
  });

  test("waits as long as it is told to, and backs off from a fault that may pass", async ({ desk }) => {
    using mock = await mockService(name);
    await desk.use({ it: mock.config });
    mock.replies.push(facts.tooFast, ...Array(4).fill([502, "<html>Bad Gateway</html>"]));
    await desk.add();
    await desk.drain();
    const gaps = mock.requests.slice(1).map(({ at }, before) => at - mock.requests[before].at);
    expect(gaps).toEqual([facts.rest * 1000, 2_000, 4_000, 8_000, 16_000]);
    expect(mock.messages).toHaveLength(1);
    if (facts.key) expect(new Set(mock.requests.map(facts.key))).toEqual(new Set([expect.any(String)]));
    expect(await openCards(desk.database)).toHaveLength(1);
  });

  test("stops at a lasting fault, says so once and without the secret, and goes on with new settings", async ({
    desk,
  }) => {
    using mock = await mockService(name);
    using other = await mockService("webhook");
    desk.routing.defaultChannels = ["it"];
    const configs = { it: mock.config, other: other.config };
    await desk.use(configs);
    mock.replies.push(facts.dead);
    await desk.add();
    await desk.drain();
    await desk.add();
    await desk.use(configs);
    await desk.drain();
    expect(mock.requests).toHaveLength(1);
    expect(other.texts()).toEqual([expect.stringContaining("The channel it has stopped")]);
    const rows = await desk.database.selectFrom("channels").selectAll().execute();
    expect(JSON.stringify([desk.logged, rows, await openCards(desk.database)])).not.toContain(SECRET);

    await desk.use({ it: { ...mock.config, prefix: "Ops" } });
    await desk.drain();
    expect(mock.texts().map((text) => text.match(/Ops #\d/)[0])).toEqual(["Ops #1", "Ops #3"]);
    expect((await openCards(desk.database)).map(({ id }) => id)).toEqual([1, 3]);
  });

  test("still points to a card whose words are refused", async ({ desk }) => {
    using mock = await mockService(name);
    await desk.use({ it: mock.config });
    mock.replies.push(facts.refusal);
    await desk.add();
    await desk.drain();
    expect(mock.texts()).toEqual([expect.stringMatching(/#1 A card that cannot be shown here/)]);
  });
});

test.for(["discord", "telegram"])("%s updates the message of a settled card", async (name, { desk }) => {
  using mock = await mockService(name);
  await desk.use({ it: mock.config });
  const id = await desk.add();
  await desk.drain();
  await answerCard(desk.database, id, { choice: 1, by: "owner" });
  await desk.drain();
  const [, { text, url, body }, ...more] = mock.messages;
  expect([text.split("\n").at(-1), more]).toEqual(["Answered by owner: Ship", []]);
  if (name === "discord") expect(url.pathname).toMatch(/\/messages\/1$/);
  else expect(body).toMatchObject({ message_id: 1, reply_markup: { inline_keyboard: [] } });
});

test("a card goes to its rule's channels, else the default ones, and a silent one nowhere", async ({ desk }) => {
  using first = await mockService("webhook");
  using second = await mockService("webhook");
  await desk.use({ first: first.config, second: second.config });
  Object.assign(desk.routing, { rules: [{ name: "own", channels: ["second"] }], defaultChannels: ["first"] });
  for (const card of [{ rule: "own" }, { rule: "other" }, { ...NOTICE, silent: 1 }]) await desk.add(card);
  await desk.drain();
  expect([first, second].map((mock) => mock.texts().map((text) => text.slice(0, 2)))).toEqual([["#2"], ["#1"]]);
});

test("an outage is told after ten tries, and is outlasted by an open card but not by day-old news", async ({
  desk,
}) => {
  using mock = await mockService("slack");
  await desk.use({ it: mock.config });
  mock.replies.push(...Array(10).fill([503, ""]), [503, "", { "retry-after": "86400" }]);
  await desk.add(FYI);
  await desk.add();
  await desk.drain();
  expect(mock.texts()).toEqual([expect.stringContaining("#2 Publish?")]);
  expect(desk.logged).toEqual([expect.stringContaining("will try again"), expect.stringContaining("keeps failing")]);
  expect((await openCards(desk.database)).map(({ id }) => id)).toEqual([2]);
});

test.for([
  ["slack", "https://hub.example", true, true],
  ["slack", "https://hub.example", false, false],
  ["slack", "http://127.0.0.1:3350", true, false],
  ["slack", "http://[::1]:3350", true, false],
  ["slack", "http://LOCALHOST:3350", true, false],
  ["slack", "http://0.0.0.0:3350", true, false],
  ["webhook", "http://127.0.0.1:3350", true, true],
])("%s with the hub at %s and links %s has a link: %s", async ([name, linkUrl, links, isLinked], { desk }) => {
  using mock = await mockService(name);
  await desk.use({ it: mock.config });
  desk.post.linkUrl = linkUrl;
  desk.routing.channels.it = { links, answerers: null };
  await desk.add();
  await desk.drain();
  expect(mock.texts()[0]).toContain(`Answer: ${isLinked ? `${linkUrl}/c/1-` : "autoloop answer 1"}`);
});

test("a webhook fills its template once, sends its headers, and follows no redirect", async ({ desk }) => {
  using mock = await mockService("webhook");
  using elsewhere = await mockService("webhook");
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is config.json's own syntax
  const variable = "${HOOK_KEY}";
  const settings = { body: { parts: [{ say: "> {text}" }], n: 1 }, headers: { Authorization: `Bearer ${variable}` } };
  await desk.use({ it: { ...mock.config, ...settings } }, { HOOK_KEY: "from-the-environment" });
  await desk.add({ ...FYI, title: "T", text: `"{text} $& ${variable}` });
  await desk.drain();
  expect(mock.messages[0].body).toEqual({ parts: [{ say: `> #1 T\n\n"{text} $& ${variable}` }], n: 1 });
  expect(mock.messages[0].headers.authorization).toBe("Bearer from-the-environment");
  mock.replies.push([307, "", { location: elsewhere.url }]);
  await desk.add();
  await desk.drain();
  expect([elsewhere.requests, desk.logged]).toEqual([[], [expect.stringContaining("has stopped: HTTP 307")]]);
});

test.for(["slack", "discord", "dingtalk", "wecom"])("a webhook's platform may be %s", async (platform, { desk }) => {
  using mock = await mockService(platform);
  await desk.use({ it: { ...mock.config, use: "webhook", platform } });
  await desk.add();
  await desk.drain();
  expect([mock.messages.length, mock.breaches]).toEqual([1, []]);
});

test("ntfy offers five options in two messages, and none on a topic that could be guessed", async ({ desk }) => {
  using mock = await mockService("ntfy");
  await desk.use({ safe: { ...mock.config, token: "tk_access" }, open: { ...mock.config, topic: "alerts" } });
  await desk.add({ options: [..."ABCDE"] });
  await desk.drain();
  const labels = mock.messages.map(({ body }) => body.actions.map(({ label }) => label).join());
  expect(labels).toEqual(["1. A,2. B,3. C", "4. D,5. E", ""]);
  expect(mock.messages[0].headers.authorization).toBe("Bearer tk_access");
  expect(mock.messages[0].raw).not.toContain("tk_access");
});

test("a channel over HTTP is offered a card again until it reports, and then each change", async ({ desk }) => {
  const { database, routing } = desk;
  const after = (ms) => {
    vi.setSystemTime(Date.now() + ms);
    return nextCard(database, routing, "chat");
  };
  const id = await desk.add();
  expect([await after(0), await after(59_000), await after(1_000)]).toMatchObject([{ id, ref: null }, null, { id }]);
  await failed(database, "chat", id, "no network");
  expect([await after(0), await after(1_000)]).toMatchObject([null, { id, version: 1 }]);
  await answerCard(database, id, { choice: 0, by: "owner" });
  expect(await after(0)).toBeNull();
  await delivered(database, "chat", id, 1, "m1");
  expect(await after(0)).toMatchObject({ id, version: 2, ref: "m1", state: "decided" });
  await delivered(database, "chat", id, 2, "m1");
  expect([await after(60_000), await delivered(database, "other", id, 2, "m1")]).toEqual([null, false]);
});

test("whatever a card holds, its message fits and ends with the way to answer", async () => {
  const words = (maxLength) => fc.string({ unit: "binary", maxLength, size: "max" });
  const drafts = fc.record({ title: words(300), text: words(3_000), options: fc.array(words(300), { maxLength: 25 }) });
  const room = { fits: (text) => Buffer.byteLength(text) <= 2_048, escape: defuse };
  await fc.assert(
    fc.asyncProperty(drafts, async (draft) => {
      const text = cutToFit({ ...draft, closing: "Answer: here" }, room);
      expect([room.fits(text), text.isWellFormed(), text.endsWith("Answer: here")]).toEqual([true, true, true]);
    }),
    { seed: 5, numRuns: 40 },
  );
});

test("a hub that has lost the lead sends nothing, and leaves the card for the one that has it", async ({ desk }) => {
  using mock = await mockService("webhook");
  await desk.use({ webhook: mock.config });
  await desk.add();
  for (const leads of [false, true]) {
    desk.post.leads = async () => leads;
    await desk.drain();
    expect(mock.requests).toHaveLength(Number(leads));
  }
});
