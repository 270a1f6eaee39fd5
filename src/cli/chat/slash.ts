/** The screen's commands. Help and completion read this table. */
import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { installSkill, removeSkill } from "../../builtin/context/install-skill.js";
import { listSkills } from "../../builtin/context/skills.js";
import { listConversations } from "../../builtin/conversations.js";
import { settingsFile } from "../../builtin/home.js";
import { listModels } from "../../builtin/models.js";
import { MODELS_TEMPLATE } from "../../builtin/models-file.js";
import { dollars, oneLine } from "../../core/format.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { didYouMean } from "../../host/suggest.js";
import { NO_SIGN_IN } from "../arguments.js";
import { painterFor } from "../output.js";
import { board } from "../screens/board.js";
import { closingLines } from "../screens/closing.js";
import { familyNarrator } from "../screens/family-narrator.js";
import { clockTime, dotted } from "../screens/words.js";
import { columnsOf, hanging } from "./blocks.js";
import type { Session } from "./session.js";
import { ink, theme } from "./theme.js";

type SlashCommand = {
  names: [string, ...string[]];
  /** Without it, the command takes no words. */
  usage?: string;
  /** Null keeps it out of help. */
  help: string | null;
  /** It can be used while the agent is at work. */
  anytime?: true;
  run(session: Session, words: string, signal: AbortSignal): unknown;
};

const KEYS: [string, string][] = [
  ["$NAME", "use a skill"],
  ["Enter", "send, even while the agent works"],
  ["Ctrl+J", "a new line"],
  ["Up, Down", "earlier messages"],
  ["Tab", "complete a path"],
  ["Ctrl+C, Esc", "stop what is running"],
  ["Ctrl+L", "clear the screen"],
  ["Ctrl+T, Ctrl+S", "/verbose, /stats"],
  ["Ctrl+D", "leave"],
];

export const SLASH_COMMANDS: SlashCommand[] = [
  { names: ["help"], help: "list commands and keys", anytime: true, run: help },
  { names: ["loop"], usage: "[TASK]", help: "have the task finished and verified, unattended", run: loop },
  { names: ["model"], usage: "[ID|edit]", help: "change the model, or edit models.yaml", run: model },
  { names: ["resume"], usage: "[ID]", help: "go on with a saved conversation", run: resume },
  { names: ["clear", "reset"], help: "start a new conversation", run: (session) => show(session) },
  { names: ["compact"], usage: "[output]", help: "compress the conversation, or fold tools' output", run: compact },
  { names: ["stats"], help: "tokens, cost and context", anytime: true, run: stats },
  { names: ["skills"], usage: "[install|remove]", help: "list skills, install one or remove one", run: skills },
  {
    names: ["theme"],
    help: "switch between dark and light",
    anytime: true,
    run({ screen }) {
      theme.name = theme.name === "dark" ? "light" : "dark";
      screen.redraw();
      screen.say(`The theme is ${theme.name}.`);
    },
  },
  {
    names: ["verbose"],
    help: "show or hide the model's reasoning",
    anytime: true,
    run({ screen, display }) {
      display.reasoning = !display.reasoning;
      screen.redraw();
      screen.say(`Reasoning is ${display.reasoning ? "shown" : "hidden"}.`);
    },
  },
  { names: ["exit", "quit"], help: "leave", anytime: true, run: (session) => session.leave() },
  {
    names: ["login", "logout"],
    usage: "",
    help: null,
    run() {
      throw badInput("not_supported", "/login and /logout are not supported.", NO_SIGN_IN);
    },
  },
];

type Slash = { name: string; words: string; command: SlashCommand | undefined };

/** A message may start with a path, such as /etc/hosts. */
export function slashIn(text: string): Slash | null {
  const [, name, words = ""] = /^\/([\w-]*)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (name === undefined) return null;
  return { name, words, command: SLASH_COMMANDS.find(({ names }) => names.includes(name.toLowerCase())) };
}

export function runSlash(session: Session, { name, words, command }: Slash, signal: AbortSignal): unknown {
  if (!command) {
    const known = SLASH_COMMANDS.flatMap(({ names }) => names.map((one) => `/${one}`));
    throw badInput("unknown_command", `There is no /${name}.`, didYouMean(`/${name}`, known, "/help lists them."));
  }
  if (words && command.usage === undefined) throw badInput("bad_usage", `/${name} takes no words.`, "Type it alone.");
  return command.run(session, words, signal);
}

const table = ({ screen }: Session, rows: [string, string][]) => screen.add((width) => ["", ...columnsOf(rows, width)]);

function help(session: Session): void {
  const commands = SLASH_COMMANDS.flatMap(({ names: [name], usage = "", help }): [string, string][] =>
    help ? [[`/${name} ${usage}`, help]] : [],
  );
  table(session, [...commands, ["", ""], ...KEYS]);
}

function stats(session: Session): void {
  const { model, usage, contextTokens, contextLimit, messages, compressions, savedTokens } = session.chat
    .requireAgent()
    .stats();
  const count = (number: number) => number.toLocaleString("en");
  const input = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  table(session, [
    ["model", model],
    ["context", `${count(contextTokens)} of ${count(contextLimit)} tokens`],
    ["input", `${count(input)} tokens, ${count(usage.cacheReadTokens)} of them cached`],
    ["output", `${count(usage.outputTokens)} tokens`],
    ["messages", count(messages)],
    ["compressions", `${compressions}, which saved ${count(savedTokens)} tokens`],
    ["cost", dollars(usage.costUsd ?? 0)],
  ]);
}

async function model(session: Session, words: string, signal: AbortSignal): Promise<void> {
  const { chat, screen } = session;
  const { env } = chat.place;
  const current = chat.agent?.stats().model;
  let id: string | null | undefined = words;
  if (words === "edit") {
    const before = orElse([], () => listModels(env));
    editModels(session);
    // The model in use stays, unless the edit took it out.
    const after = listModels(env);
    id = current && (after.includes(current) || !before.includes(current)) ? current : after[0];
  } else if (words === "") {
    const ids = [...new Set([...listModels(env), ...(current ? [current] : [])])];
    if (ids.length === 0) chat.requireAgent();
    const items = ids.map((value) => ({ value, label: value, description: value === current ? "in use" : "" }));
    const heading = () => [`  ${ink.bold("Which model?")} ${ink.muted("/model ID names any other.")}`];
    id = await screen.choose(heading, items, signal, Math.max(0, ids.indexOf(current ?? "")));
    if (id === null) return;
  }
  await chat.connect(session.person, id);
  screen.say(`The model is ${chat.requireAgent().stats().model}.`);
}

function editModels({ chat, screen }: Session): void {
  const { env } = chat.place;
  const file = settingsFile(env, "models.yaml");
  privateDir(dirname(file));
  if (!existsSync(file)) writeFileSync(file, MODELS_TEMPLATE, { mode: 0o600 });
  const editor = env.EDITOR || env.VISUAL || "vi";
  const { status } = screen.lend(() =>
    spawnSync("sh", ["-c", `${editor} "$1"`, "sh", file], { env, stdio: "inherit" }),
  );
  if (status !== 0)
    throw brokenEnvironment("editor_failed", `\`${editor}\` failed.`, `Set EDITOR, or edit ${file} yourself.`);
}

async function resume(session: Session, words: string, signal: AbortSignal): Promise<void> {
  const { dir: here, env } = session.chat.place;
  if (words) return show(session, words);
  const items = listConversations(env).map(({ id, title, dir, updatedAt }) => ({
    value: id,
    label: oneLine(title, 36),
    description: dotted([id.slice(0, 8), clockTime(updatedAt), dir !== here && dir]),
  }));
  if (items.length === 0) return session.screen.say("There is no saved conversation.");
  const id = await session.screen.choose(() => [`  ${ink.bold("Which conversation?")}`], items, signal);
  if (id) show(session, id);
}

/** With no id, a new conversation. */
function show(session: Session, id?: string): void {
  session.chat.switchTo(id);
  session.screen.clear();
  session.greet();
  session.replay();
}

async function compact({ chat, screen, display, transcript }: Session, words: string, signal: AbortSignal) {
  if (words === "output") {
    display.output = display.output === "compact" ? "usual" : "compact";
    screen.redraw();
    return screen.say(`Tools' output is ${display.output === "compact" ? "folded" : "shown"}.`);
  }
  if (words) throw badInput("bad_usage", `/compact has no use for "${words}".`, "Use /compact, or /compact output.");
  transcript.settle("compressing");
  const result = await chat.requireAgent().compress(signal);
  if (!result) screen.say("There is nothing to compress.");
  else if ("end" in result) screen.say(result.text, "note");
}

async function skills(session: Session, words: string, signal: AbortSignal): Promise<void> {
  const { chat, screen } = session;
  const { dir, env } = chat.place;
  const [, verb = "list", subject = ""] = /^(\S+)\s*(.*)$/.exec(words) ?? [];
  if (verb === "install" && subject)
    return screen.say(`Installed. Use it as $${(await installSkill(subject, dir, env, signal)).name}.`);
  if (/^(remove|uninstall)$/.test(verb) && subject) {
    removeSkill(subject, dir, env);
    return screen.say(`Removed ${subject}.`);
  }
  if (verb !== "list")
    throw badInput("bad_usage", `/skills cannot "${words}".`, "Use /skills install DIR|URL, or /skills remove NAME.");
  const found = listSkills(dir, env, (warning) => screen.say(warning, "note"));
  if (found.length === 0) return screen.say("There are no skills. /skills install DIR|URL adds one.");
  table(
    session,
    found.map(({ name, description }) => [`$${name}`, oneLine(description, 200)]),
  );
}

async function loop(session: Session, task: string, signal: AbortSignal): Promise<void> {
  const { chat, screen } = session;
  const paint = painterFor(process.stdout);
  const [narrate, now] = [familyNarrator(paint, false), board(paint)];
  // A row that wraps stays clear of its label.
  const add = (lines: string[]) =>
    screen.add((width) =>
      lines.flatMap((line) => {
        const [first = "", ...rest] = hanging("  ", line.replaceAll("\t", " "), width);
        return [
          first,
          ...(rest.length > 0 ? hanging(" ".repeat(12), rest.map((one) => one.slice(2)).join(" "), width) : []),
        ];
      }),
    );
  add([""]);
  session.board = (width) => now.lines(width - 14, 8).map((line) => `${line}  ${ink.muted("Ctrl+C stops")}`);
  try {
    const summary = await chat.loop(task, {
      signal,
      onEvent(event) {
        now.see(event);
        const lines = narrate(event);
        if (lines.length > 0) add(lines);
        if (event.type === "warning") screen.say(event.message, "note");
      },
    });
    add(closingLines(summary, paint));
  } finally {
    session.board = null;
  }
}
