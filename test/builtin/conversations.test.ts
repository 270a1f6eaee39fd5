import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Conversation, conversationFile, conversationsDir, newConversation } from "../../src/builtin/conversation.js";
import { findConversation, listConversations, sweepConversations } from "../../src/builtin/conversations.js";
import { fromUser, isRequest, textOf } from "../../src/builtin/messages.js";
import { until } from "../support/project.js";
import { read, test } from "./in-process.js";

const ID = "3f2a9c1e-7b64-4d0a-9e55-0c1d2e3f4a5b";
const SESSION = `id: ${ID}
created_at: '2026-01-31T10:00:00'
system_messages:
- {role: system, content: You are aloop.}
messages:
- {role: user, content: What is in notes.txt?, tokens: 0}
- role: assistant
  content: null
  tool_calls:
  - {id: call_1, type: function, function: {name: read_file, arguments: '{"file_path": "notes.txt"}'}}
  - {id: call_2, type: function, function: {name: shell, arguments: '{broken'}}
- {role: tool, content: Buy milk., tool_call_id: call_1, name: read_file}
- {role: tool, content: Its call was compressed away., tool_call_id: call_0, name: shell}
- {role: assistant, content: A reminder., tool_calls: null}
`;

test("every step survives kill -9, and the call that it cut short is accounted for", async ({ opened }) => {
  const { project, agent, requests } = await opened([
    { tool: read("add.js") },
    { shell: "touch begun; sleep 300" },
    { text: "Back." },
  ]);
  const { child, done } = project.start(["run", "Look around", "--check", "true", "--sandbox", "off"]);
  await until(() => project.read("begun") !== null);
  child.kill("SIGKILL");
  await done;
  const name = readdirSync(conversationsDir(project.env, "rounds")).find((one) => one.endsWith(".jsonl"));
  appendFileSync(join(conversationsDir(project.env, "rounds"), name), '{"type":"message","mess');

  agent.conversation = findConversation(project.env, name.slice(0, 4));
  expect(await agent.send("Go on")).toEqual({ end: "answered", text: "Back." });
  expect(requests[2].results).toEqual([
    expect.stringContaining("a - b"),
    expect.stringContaining("may or may not have taken effect"),
  ]);
  expect(findConversation(project.env, name.slice(0, 4)).messages.slice(-2).map(textOf)).toEqual(["Go on", "Back."]);
  expect(statSync(agent.conversation.file).mode & 0o077).toBe(0);
});

test("a damaged line is told of once, and one that a crash tore never", async ({ opened }) => {
  const { agent, ofType } = await opened(() => ({ text: "Yes." }));
  await agent.send("One");
  const { file } = agent.conversation;
  appendFileSync(file, '{"type":"message","mess');
  for (const text of ["Two", "Three"]) {
    agent.conversation = new Conversation(file);
    await agent.send(text);
  }
  expect(ofType("warning")).toEqual([]);

  const saved = readFileSync(file, "utf8");
  writeFileSync(file, saved.replace('"content":"One"', '"content":"One'));
  agent.conversation = new Conversation(file);
  await agent.send("Four");
  const last = readFileSync(file, "utf8").split("\n").length;
  appendFileSync(file, '{"type":"message","message":{}}\n');
  await agent.send("Five");
  expect(ofType("warning").map(({ text }) => /damaged at line (\d+)\./.exec(text)[1])).toEqual(["2", `${last}`]);
  expect(agent.conversation.messages.filter(isRequest).map(textOf)).toEqual(["Two", "Three", "Four", "Five"]);
});

test("a conversation that has grown too large is refused, and not left locked", ({ create }) => {
  const conversation = newConversation(create({ git: "none" }).env, "/project");
  conversation.save();
  truncateSync(conversation.file, 257 * 2 ** 20);
  for (const _ of [1, 2]) expect(() => conversation.hold()).toThrow("is over 256 MB");
});

test("they are found by latest or by prefix, and a round's is never the latest", ({ create }) => {
  const { env } = create({ git: "none" });
  expect(() => findConversation(env)).toThrow("There is no saved conversation.");
  for (const [at, id] of ["ab12", "ab34", "cd56"].entries()) {
    const conversation = new Conversation(conversationFile(env, "chats", id), "/project");
    conversation.add(fromUser(`Task ${id}`));
    utimesSync(conversation.file, 1000, 1000 - at);
  }
  newConversation(env, "/project");
  newConversation(env, "/project", { of: "rounds" }).add(fromUser("Review"));
  expect(listConversations(env).map(({ title }) => title)).toEqual(["Task ab12", "Task ab34", "Task cd56"]);
  expect([findConversation(env).id, findConversation(env, "C").id]).toEqual(["ab12", "cd56"]);
  expect(() => findConversation(env, "ab")).toThrow(/Several.*ab12, ab34/);
  expect(() => findConversation(env, "../x")).toThrow(/No conversation's id/);
});

test("only rounds' conversations that have long been unused are swept away", ({ create }) => {
  const { env } = create({ git: "none" });
  const kinds = [
    ["chats", 99],
    ["rounds", 29],
    ["rounds", 31],
  ] as const;
  const files = kinds.map(([of, days]) => {
    const conversation = newConversation(env, "/project", { of });
    conversation.save();
    utimesSync(conversation.file, 0, Date.now() / 1000 - days * 86_400);
    return conversation.file;
  });
  sweepConversations(env);
  expect(files.map((file) => existsSync(file))).toEqual([true, true, false]);
});

test.for([
  [".aloop", SESSION],
  [".aloop", SESSION.replaceAll("role: user", "role: User")],
  [".ouro", `\uFEFF${SESSION.replaceAll("\n", "\r\n")}`],
])("one that %s holds is resumed, and its file is left alone", async ([home, yaml], { opened }) => {
  const { project, agent, requests } = await opened([{ text: "Milk." }]);
  const folder = join(project.env.HOME, home, "sessions/2026-01-31_3f2a9c1e");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "session.yaml"), yaml);
  expect(listConversations(project.env)).toMatchObject([{ id: ID, title: "What is in notes.txt?" }]);
  agent.conversation = findConversation(project.env, "3f2a9c1e-7");
  await agent.send("Of what?");
  expect(requests[0].results).toEqual(["Buy milk.", expect.stringContaining("stopped before")]);
  expect(requests[0].body).not.toContain("You are aloop");
  expect(listConversations(project.env)).toHaveLength(1);
  expect(textOf(findConversation(project.env).messages.at(-1))).toBe("Milk.");
  expect(readFileSync(join(folder, "session.yaml"), "utf8")).toBe(yaml);
});

test("a damaged one of aloop's is listed, and named when it is resumed", ({ create }) => {
  const env = {
    HOME: create({ git: "none", files: { ".aloop/sessions/2026-01-31_aa/session.yaml": "id: aa\nmessages: [3]" } }).dir,
  };
  expect(listConversations(env)).toMatchObject([{ id: "aa", title: "(unreadable)" }]);
  expect(() => findConversation(env)).toThrow(/session.yaml is not as aloop saves it, at messages.0/);
});
