/** Channels through the real command. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { roundsDone, rulesOf, up, writeHome } from "../support/hub.js";
import { receipt, test, until } from "../support/project.js";
import { mockService, SECRET } from "../support/services.js";

const question = (title: string) => ({ title, text: "It is ready.", options: ["Keep", "Ship"] });
const asking = (...titles: string[]) => `cat <<'EOF'\nAsked.\n${receipt({ ask: titles.map(question) })}\nEOF`;
const HEEDING = 'cp "$AGENT_AUTOLOOP_CONTEXT" "$LAB/context.$count"; say Done.';
const answersIn = (project, call: number) => JSON.parse(project.labFile(`context.${call}`)).answers;
const variable = (name: string) => `\${${name}}`;

test("Telegram answers by button and by reply, only from its chat and answerers, across a kill", async ({ create }) => {
  using mock = await mockService("telegram");
  const project = create({ builder: [asking("First?", "Second?"), HEEDING] });
  writeHome(project, "secrets.env", `BOT_TOKEN=42:${SECRET}\n`);
  const hub = await up(project, {
    rules: rulesOf(project, [{}], { channels: { phone: { name: "Phone", answerers: ["7"] } } }),
    config: { channels: { phone: { ...mock.config, token: variable("BOT_TOKEN") } } },
  });
  await project.cli("emit", "demo.go");
  await until(() => mock.messages.length === 2);
  const [keep, ship] = mock.messages[0].body.reply_markup.inline_keyboard.flat().map((button) => button.callback_data);
  const press = (update_id, data, from = 7, chat = 1001) => ({
    update_id,
    callback_query: { id: "q", data, from: { id: from }, message: { message_id: 1, chat: { id: chat } } },
  });
  mock.updates.push(press(1, keep, 8), press(2, keep, 7, 666), press(3, "1.0.0"), press(4, ship), press(5, keep));
  await roundsDone(project, 2);
  expect(answersIn(project, 2)).toMatchObject([{ title: "First?", chosen: "Ship", by: "7" }]);
  await until(() => mock.polls.includes(6) && mock.texts().some((text) => text.includes("Answered by 7: Ship")));
  expect(mock.courtesies).toEqual([
    "You may not answer here.",
    expect.stringContaining("No card is known"),
    "#1 is answered.",
    "#1 was settled already.",
  ]);

  await hub.stop("SIGKILL");
  const [polled, reply_to_message] = [mock.polls.length, { message_id: 2, from: { id: 42 } }];
  mock.updates.push({
    update_id: 6,
    message: { chat: { id: 1001 }, from: { id: 7 }, text: "Next week", reply_to_message },
  });
  const again = await up(project);
  await roundsDone(project, 3);
  expect(mock.polls[polled]).toBe(6);
  expect(answersIn(project, 3)).toMatchObject([{ title: "Second?", choice: null, text: "Next week" }]);
  expect(await again.stop()).toMatchObject({ code: 0 });
  expect(JSON.stringify([hub.seen, again.seen])).not.toContain(SECRET);
});

test("ntfy answers by button, and not by a post that a stranger makes up", async ({ create }) => {
  using mock = await mockService("ntfy");
  const project = create({ builder: [asking("Publish?"), HEEDING] });
  await up(project, { rules: rulesOf(project), config: { channels: { phone: mock.config } } });
  await project.cli("emit", "demo.go");
  const [keep, ship] = (await until(() => mock.messages[0])).body.actions;
  const forged = ["1", "Keep", '{"card":1,"choice":0}', "1.0.", ship.body.replace("1.1.", "1.0."), `${keep.body}0`];
  for (const body of [...forged, ship.body, keep.body]) await fetch(ship.url, { method: "POST", body });
  await roundsDone(project, 2);
  expect(answersIn(project, 2)).toMatchObject([{ chosen: "Ship", by: "ntfy" }]);
});

test("a channel that hangs holds up no other, and after a kill its card is sent again with the same key", async ({
  create,
}) => {
  using slow = await mockService("email");
  using quick = await mockService("webhook");
  slow.replies.push("hang");
  const project = create({ builder: [asking("Publish?"), HEEDING] });
  const channels = { slow: slow.config, quick: { ...quick.config, links: true } };
  const hub = await up(project, { rules: rulesOf(project), config: { channels } });
  await project.cli("emit", "demo.go");
  await until(async () => slow.requests[0] && (await project.json("channels")).channels[1].lastSentAt);
  const [link] = quick.texts()[0].match(/http\S+/);
  expect(await (await fetch(link)).text()).toContain("Publish?");
  await hub.stop("SIGKILL");
  await up(project);
  await until(() => slow.messages.length > 0);
  const [first, second] = slow.requests.map(({ headers }) => headers["idempotency-key"]);
  expect([second, quick.messages.length]).toEqual([first, 1]);
});

const PLUGIN = `
import { appendFileSync } from "node:fs";
export default async function channel({ hub, options, log, signal }: { [name: string]: any }) {
  while (!signal.aborted) {
    const { card } = await hub.nextCard(50);
    if (!card) continue;
    appendFileSync(options.file, [card.title, card.state, card.ref] + "\\n");
    await hub.delivered(card.id, card.version, "m" + card.id);
    if (card.state !== "open") continue;
    await hub.answer(card.id, { choice: 0, by: "stranger", ref: "m1" }).catch((error: Error) => log(error.message));
    await hub.answer(card.id, { choice: 1, by: "me", ref: "m1" });
    throw new Error("lost its socket");
  }
}`;

test("a plugin takes cards and answers, shadows a built-in channel, and is started again", async ({ create }) => {
  const project = create({ builder: [asking("Publish?"), HEEDING] });
  const config = { channels: { slack: { key: "unused", file: join(project.lab, "seen"), answerers: ["me"] } } };
  mkdirSync(join(project.home, "plugins/slack"), { recursive: true });
  writeHome(project, "plugins/slack/channel.ts", PLUGIN);
  const hub = await up(project, { rules: rulesOf(project), config });
  await project.cli("emit", "demo.go");
  await roundsDone(project, 2);
  await until(() => project.labFile("seen").includes("Publish?,done,m1"));
  expect(answersIn(project, 2)).toMatchObject([{ chosen: "Ship", by: "me" }]);
  await hub.shows(/slack: You may not answer here[\s\S]*lost its socket/);
  expect(await hub.stop()).toMatchObject({ code: 0 });
  expect(await project.json("channels", "test")).toEqual({ channels: [{ id: "slack", result: "sent", detail: null }] });
  expect(project.labFile("seen")).toContain("A test from autoloop");
});

test("a foreground run sends its question and its ending with no hub, and what it cannot send waits", async ({
  create,
}) => {
  using working = await mockService("slack");
  using down = await mockService("webhook");
  down.replies.push(...Array(50).fill([503, ""]));
  const project = create({
    builder: [
      "autoloop ask 'Which sign?' plus minus; say Asked.",
      "sed -i.bak 's/a - b/a + b/' add.js; rm add.js.bak; say Fixed.",
    ],
  });
  writeHome(project, "config.json", { channels: { working: working.config, down: down.config } });
  expect(await project.run()).toMatchObject({ outcome: "waiting" });
  expect(working.texts()).toEqual([
    expect.stringMatching(/Which sign\?[\s\S]*2\. minus\n\nAnswer: autoloop answer 1 NUMBER/),
  ]);
  await project.cli("answer", "1", "1");
  expect(working.texts().slice(1)).toEqual([expect.stringMatching(/^#2 \S+ verified: Fix the add function/)]);
  expect((await project.json("channels")).channels).toMatchObject([
    { state: "ready", waiting: 0 },
    { state: "retrying" },
  ]);
  down.replies.length = 0;
  await up(project, { rules: rulesOf(project) });
  await until(() => down.messages.length > 0);
  expect(down.texts()).toEqual([expect.stringContaining("verified")]);
});

test("a revoked channel is told in status, and goes on once a test gets through", async ({ create }) => {
  using mock = await mockService("slack");
  mock.replies.push([404, "no_service"]);
  const project = create({ builder: [asking("Publish?")] });
  const hub = await up(project, { rules: rulesOf(project), config: { channels: { team: mock.config } } });
  await project.cli("emit", "demo.go");
  await hub.shows(/The channel team has stopped: HTTP 404 no_service/);
  expect((await project.cli("status")).stdout).toContain("The channel team has stopped");
  expect((await project.cli("channels")).stdout).toMatch(/team +slack +stopped[\s\S]*no_service/);
  expect(await project.cli("channels", "test", "team")).toMatchObject({ code: 0 });
  await until(() => mock.requests.some(({ raw }, at) => at > 0 && raw.includes("Publish?")));
  expect((await project.cli("status")).stdout).not.toContain("has stopped");
});

test("each fault in a channel's settings is named, and no value is shown", async ({ create }) => {
  const project = create({ git: "none" });
  expect(await project.cli("channels", "test")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No channel is configured"),
  });
  const url = `http://127.0.0.1:1/${SECRET}`;
  const faults = {
    feishu: [{ key: "k", user: "ou_1" }, /lark-cli.*replace "user" with its "url"/],
    slak: [{ url }, /Did you mean slack/],
    slack: [{ url: `hooks.example/${SECRET}` }, /"url" must start with https/],
    discord: [{ url: variable("DISCORD_URL") }, /DISCORD_URL is set neither in the environment nor in secrets.env/],
    dingtalk: [{ url, secrets: SECRET }, /"secrets" is not an option. Did you mean secret/],
    webhook: [{ url, body: { say: "hello" } }, /"body" must have \{text\}/],
    hook: [{ use: "webhook", url, headers: { "X-Key": `${SECRET}\nHost: x` } }, /"headers" must/],
    telegram: [{ token: SECRET, chat: 1 }, /"token" must be the bot's token/],
    email: [{ from: "a@example.com", to: "b@example.com" }, /RESEND_API_KEY/],
  };
  const channels = Object.fromEntries(Object.entries(faults).map(([id, [settings]]) => [id, settings]));
  writeHome(project, "config.json", { channels });
  const { code, json, stdout } = await project.cli("channels", "test", "--json");
  expect(code).toBe(2);
  expect(json.channels).toEqual(
    Object.entries(faults).map(([id, [, words]]) => ({ id, result: "failed", detail: expect.stringMatching(words) })),
  );
  expect(stdout + (await project.cli("channels")).stdout).not.toContain(SECRET);
  expect((await project.cli("channels", "test", "webhok")).stderr).toContain("Did you mean webhook?");
});

test("the desktop is skipped without a display, and is given text as arguments", async ({ create, skip }) => {
  if (process.platform !== "linux") skip("needs notify-send's way of notifying");
  const project = create({ builder: [asking("--icon=x $(touch pwned)").replace("It is ready.", "<b>a\\\\n</b>")] });
  writeFileSync(
    join(project.lab, "notify.sh"),
    `#!/bin/sh\nprintf '[%s]' "$@" > "$LAB/part"; mv "$LAB/part" "$LAB/shown"\n`,
  );
  execFileSync("install", ["-m", "755", join(project.lab, "notify.sh"), join(project.lab, "bin/notify-send")]);
  writeHome(project, "config.json", { channels: { desktop: { key: "unused" } } });
  expect(await project.cli("channels", "test")).toMatchObject({
    code: 0,
    stdout: "skipped  desktop: there is no display\n",
  });
  await up(project, { rules: rulesOf(project), env: { DISPLAY: ":stand-in" } });
  await project.cli("emit", "demo.go");
  expect(await until(() => project.labFile("shown"))).toMatch(
    /^\[-a\]\[autoloop\]\[--\]\[#1 --icon=x \$\(touch pwned\)\]\[&lt;b&gt;a\\\\n&lt;\/b&gt;\n\n1\. Keep/,
  );
});
