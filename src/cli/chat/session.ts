/** The interactive chat: what each key and each line does. */

import { isKeyRelease, matchesKey, visibleWidth } from "@earendil-works/pi-tui";
import { Chat, type Consent, commandOf, type Person } from "../../api/chat/chat.js";
import { addToHistory, readHistory } from "../../api/chat/history.js";
import { beganElsewhere, type ChatOptions, withSkill } from "../../api/chat/options.js";
import type { Call, Stats } from "../../builtin/agent.js";
import { dollars, oneLine, wholeSeconds } from "../../core/format.js";
import { explain, explained } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { version } from "../../host/package.js";
import { FRAME_MS, spinner } from "../screens/board.js";
import { dotted } from "../screens/words.js";
import type { Flags } from "../table.js";
import { exact, hanging, plain, tokenWords } from "./blocks.js";
import { completer } from "./completion.js";
import { Screen } from "./screen.js";
import { runSlash, slashIn } from "./slash.js";
import { ink, theme } from "./theme.js";
import { type Display, Transcript } from "./transcript.js";

const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGQUIT: 131, SIGTERM: 143 };
const SHORTCUTS = { "ctrl+t": "/verbose", "ctrl+s": "/stats" } as const;

export async function converse(opening: string, options: ChatOptions, { verbose = false }: Flags): Promise<number> {
  await using chat = new Chat(options);
  return await new Session(chat, verbose).run(opening);
}

export class Session {
  readonly chat: Chat;
  readonly screen = new Screen(
    (width) => this.#progressLines(width),
    (width) => this.#statusLines(width),
  );
  readonly display: Display;
  readonly transcript: Transcript;
  /** Takes the spinner's place while the engine is at work. */
  board: ((width: number) => string[]) | null = null;
  #work: { stop: AbortController; since: number; done: Promise<void> } | null = null;
  /** What was sent while the agent was at work. It hears them at its next step. */
  #queued: string[] = [];
  #stats: Stats | undefined;
  #isLeaving = false;
  readonly #left = Promise.withResolvers<number>();

  constructor(chat: Chat, verbose: boolean) {
    const { config } = chat;
    this.chat = chat;
    theme.name = config.TUI_THEME;
    this.display = {
      reasoning: config.TUI_SHOW_THINKING,
      reasoningChars: config.TUI_THINKING_MAX_PREVIEW,
      output: verbose ? "long" : config.TUI_COMPACT_MODE ? "compact" : "usual",
    };
    this.transcript = new Transcript(this.screen, this.display);
  }

  readonly person: Person = {
    onEvent: (event) => {
      this.transcript.see(event);
      if (event.type === "usage" || event.type === "compressed") this.#stats = this.chat.agent?.stats();
    },
    guidance: () =>
      this.#queued
        .splice(0)
        .map((text) => withSkill(text, this.chat.place))
        .join("\n\n") || null,
    notify: async (title, text) => {
      this.screen.say(`${title}: ${text}`, "note");
      this.screen.tui.terminal.write("\x07");
    },
    consent: (call, signal) => this.#consent(call, signal),
  };

  /** Resolves to the exit code, with the terminal as it was. */
  async run(opening: string): Promise<number> {
    const { chat, screen } = this;
    this.greet();
    // Nothing else in a start takes this long, and the screen is not open yet.
    const slow = setTimeout(() => process.stderr.write("Waiting for MCP servers to start.\n"), 1_000);
    await chat
      .connect(this.person)
      .finally(() => clearTimeout(slow))
      .catch((error) => {
        const { code, message, next } = explain(error);
        if (code !== "no_model") throw error;
        screen.say(`${message} ${next}`, "note");
        screen.say("/model edit opens that file, and /model ollama/NAME uses a local model. /exit leaves.");
      });
    this.replay();
    this.#stats = chat.agent?.stats();
    for (const text of orElse([], () => readHistory(chat.place.home))) screen.editor.addToHistory(plain(text));
    screen.editor.setAutocompleteProvider(completer(chat.place));
    screen.editor.onSubmit = (text) => this.#submit(text.trim());
    screen.tui.addInputListener((data) => (!isKeyRelease(data) && this.#key(data) ? { consume: true } : undefined));
    for (const [name, code] of Object.entries(SIGNALS)) process.on(name, () => this.leave(code));
    // The terminal has gone.
    for (const stream of [process.stdin, process.stdout]) stream.on("error", () => this.leave(SIGNALS.SIGHUP));
    process.stdin.on("end", () => this.leave(SIGNALS.SIGHUP));
    screen.open();
    this.#submit(opening);

    const code = await this.#left.promise;
    this.#queued = [];
    this.#work?.stop.abort();
    await this.#work?.done;
    const { id, messages } = chat.conversation;
    if (messages.length > 0) screen.say(`To go on with this: autoloop chat --resume ${id.slice(0, 8)}`);
    await screen.close().catch(() => {});
    return code;
  }

  leave(code = 0): void {
    this.#left.resolve(code);
  }

  greet(): void {
    const { dir, env } = this.chat.place;
    const where = `${dir}/`.startsWith(`${env.HOME}/`) ? `~${dir.slice(env.HOME?.length)}` : dir;
    this.screen.add((width) => [
      "",
      `  ${ink.bold(ink.accent("autoloop"))} ${ink.muted(plain(dotted([version, where])))}`,
      ...hanging("  ", ink.muted("/help lists commands. /loop has a task finished and verified unattended."), width),
    ]);
  }

  replay(): void {
    const { conversation, place } = this.chat;
    this.transcript.replay(conversation.messages);
    const warning = beganElsewhere(conversation, place);
    if (warning) this.screen.say(warning, "note");
  }

  #key(data: string): boolean {
    const { editor, isChoosing } = this.screen;
    const [isEmpty, wasLeaving] = [editor.getText() === "", this.#isLeaving];
    const shortcut = (["ctrl+t", "ctrl+s"] as const).find((key) => matchesKey(data, key));
    this.#isLeaving = false;
    if (shortcut) this.#do(SHORTCUTS[shortcut]);
    else if (matchesKey(data, "ctrl+l")) this.screen.clear();
    else if (matchesKey(data, "ctrl+z")) this.screen.suspend();
    else if (matchesKey(data, "ctrl+d") && isEmpty && !isChoosing) this.leave();
    else if (matchesKey(data, "escape") && this.#work && !editor.isShowingAutocomplete()) this.#work.stop.abort();
    else if (!matchesKey(data, "ctrl+c")) return false;
    else if (this.#work) this.#work.stop.abort();
    else if (!isEmpty) editor.setText("");
    else if (wasLeaving) this.leave(SIGNALS.SIGINT);
    else this.#isLeaving = true;
    this.screen.refresh();
    return true;
  }

  #submit(text: string): void {
    if (text === "") return;
    this.screen.editor.addToHistory(text);
    orElse(undefined, () => addToHistory(this.chat.place.home, this.chat.withoutKeys(text)));
    this.#do(text);
  }

  #do(text: string): void {
    const slash = slashIn(text);
    if (slash?.command?.anytime) void this.#reporting(() => runSlash(this, slash, AbortSignal.any([])));
    else if (!this.#work) this.#begin(text);
    else if (!slash && !this.board) this.#queued.push(text);
    else {
      this.screen.editor.setText(text);
      this.screen.say("That has to wait until this is done. Ctrl+C stops it.", "note");
    }
  }

  #begin(text: string): void {
    const stop = new AbortController();
    const slash = slashIn(text);
    const frames = setInterval(() => this.screen.refresh(), FRAME_MS);
    this.transcript.request(text);
    const work = () => (slash ? runSlash(this, slash, stop.signal) : this.#send(text, stop.signal));
    const done = this.#reporting(work).then(() => {
      clearInterval(frames);
      this.#work = null;
      this.#stats = this.chat.agent?.stats();
      this.transcript.settle();
      const unheard = this.#queued.splice(0).join("\n\n");
      if (unheard && stop.signal.aborted) this.screen.editor.insertTextAtCursor(unheard);
      else if (unheard) this.#begin(unheard);
      this.screen.refresh();
    });
    this.#work = { stop, since: Date.now(), done };
  }

  async #reporting(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.screen.say(explained(error), "bad");
    }
  }

  async #send(text: string, signal: AbortSignal): Promise<void> {
    const { end, text: why } = await this.chat.send(text, signal);
    if (end === "interrupted") this.screen.say("Stopped. Say what to do instead.", "note");
    else if (end === "cost_limit")
      this.screen.say(`This chat has no allowance left. ${why} Resume it with a higher --max-cost.`, "bad");
    else if (end !== "answered") this.screen.say(why, "bad");
  }

  async #consent(call: Call, signal: AbortSignal): Promise<Consent> {
    const isShell = call.name === "shell";
    const shown = isShell ? commandOf(call) : `${call.name} ${JSON.stringify(call.input, null, 2)}`;
    const answer = await this.screen.choose(
      (width) => [
        `  ${ink.bold(isShell ? "Run this command?" : "Allow this?")}`,
        ...hanging("    ", ink.code(exact(shown)), width),
      ],
      [
        { value: "once", label: "Yes" },
        { value: "always", label: `Yes, and do not ask again for this ${isShell ? "command" : "tool"}` },
        { value: "no", label: "No" },
      ],
      signal,
    );
    return (answer ?? "no") as Consent;
  }

  #progressLines(width: number): string[] {
    const queued = this.#queued.map((text) => ink.muted(`› ${plain(oneLine(text, width))}`));
    if (!this.#work || this.screen.isChoosing) return ["", ...queued];
    const { stop, since } = this.#work;
    const doing = stop.signal.aborted ? "stopping" : this.transcript.doing || "working";
    const clock = ink.muted(dotted([wholeSeconds(Date.now() - since), "Ctrl+C stops"]));
    return [
      "",
      ...queued,
      ...(this.board?.(width) ?? [
        `${ink.accent(spinner())} ${plain(oneLine(doing, Math.max(8, width - 30)))}  ${clock}`,
      ]),
    ];
  }

  #statusLines(width: number): string[] {
    const stats = this.#stats;
    if (this.#isLeaving) return [ink.note("  Press Ctrl+C again to leave.")];
    if (!this.chat.config.TUI_STATUS_BAR) return [];
    if (!stats) return [ink.note("  no model")];
    const share = Math.round((100 * stats.contextTokens) / stats.contextLimit);
    const context = `context ${tokenWords(stats.contextTokens)} (${share}%)`;
    const right = ink.muted(`${dollars(stats.usage.costUsd ?? 0)} · `) + ink[share >= 80 ? "note" : "muted"](context);
    const room = width - visibleWidth(right) - 4;
    const choices = [dotted([stats.model, this.chat.guard]), stats.model].map(plain);
    const left = choices.find((text) => text.length < room) ?? oneLine(plain(stats.model), Math.max(2, room - 1));
    return [`  ${ink.muted(left.padEnd(room))}${right}`];
  }
}
