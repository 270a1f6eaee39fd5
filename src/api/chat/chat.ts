/** A person's chat with the built-in agent: its sandbox, its allowance, what needs their consent, and the way to the engine. */

import { type Agent, type AgentOptions, type Call, type Outcome, openAgent } from "../../builtin/agent.js";
import { type Config, readConfig } from "../../builtin/config.js";
import type { Conversation } from "../../builtin/conversation.js";
import { fromUser, isRequest, textOf } from "../../builtin/messages.js";
import { secretsOf } from "../../builtin/secrets.js";
import { clip, oneLine } from "../../core/format.js";
import { DEFAULT_LIMITS } from "../../core/limits.js";
import { badInput } from "../../host/errors.js";
import { userHome } from "../../host/home.js";
import { checkoutTop, isWithin } from "../../host/path.js";
import { confineTo } from "../../host/sandbox/confine.js";
import { realPath } from "../../host/sandbox/policy.js";
import { Supervisor } from "../../host/supervisor.js";
import { TASK_LOOP } from "../../workflows/roles.js";
import { flagOf, readSettings, type Settings } from "../../workflows/values.js";
import { type Place, personsPlace, type WatchOptions } from "../drive/options.js";
import type { RunSummary } from "../runs/summary.js";
import { isAllowed } from "./allowed.js";
import { type ChatOptions, conversationFor, withSkill } from "./options.js";

export type Consent = "once" | "always" | "no";

export type Person = Pick<AgentOptions, "onEvent" | "guidance" | "notify"> & {
  consent(call: Call, signal: AbortSignal): Promise<Consent>;
};

const CONTEXT_CHARS = 8_000;

/** Any other tool is allowed by its name. */
export const commandOf = ({ name, input }: Call) =>
  name === "shell" ? (input as { command: string }).command.trim() : name;

/** What the person asked. A task's conversation holds it inside the engine's prompt. */
export const wordsOf = (request: string) =>
  (request.startsWith(TASK_LOOP.worker.instructions) &&
    /\n## Goal\n+(.*?)\n\n(?:## |This is round )/s.exec(request)?.[1]) ||
  request;

export class Chat implements AsyncDisposable {
  readonly place: Place;
  readonly config: Config;
  /** Null until there is a model. */
  agent: Agent | null = null;
  /** Since this chat was opened, without what `loop` has spent. */
  spentUsd = 0;
  readonly #options: ChatOptions;
  readonly #asked: Settings;
  readonly #sandbox: ReturnType<typeof confineTo>;
  readonly #root: string;
  /** With the whole home folder for a workspace, a sandbox protects little. */
  readonly #isHome: boolean;
  readonly #supervisor = new Supervisor(crypto.randomUUID());
  readonly #allowed: string[];
  /** Whole commands. */
  readonly #consented = new Set<string>();
  #conversation: Conversation;

  constructor(options: ChatOptions) {
    this.#options = options;
    this.#asked = readSettings(options, flagOf);
    this.place = personsPlace(options, "chat");
    const { dir, env } = this.place;
    this.config = readConfig(env);
    this.#conversation = conversationFor(options, this.place);
    this.#sandbox = confineTo(dir, this.#asked.sandbox ?? "auto", env);
    this.#root = checkoutTop(dir);
    this.#isHome = isWithin(this.#root, realPath(userHome(env)));
    this.#allowed = (options.allow ?? []).map((prefix) => prefix.trim());
  }

  get conversation(): Conversation {
    return this.#conversation;
  }

  /** How commands are kept from harm, in a few words. */
  get guard(): string {
    if (this.#sandbox.system && !this.#isHome) return "sandboxed";
    return isAllowed("", this.#allowed) ? "all commands allowed" : "asks before commands";
  }

  /** Starts the agent, or moves it to another model. */
  async connect(person: Person, model = this.#asked.model): Promise<void> {
    if (this.agent) return this.agent.setModel(model ?? null);
    const { dir, env } = this.place;
    const moneyLeft = () => (this.#asked.maxCost ?? DEFAULT_LIMITS.maxCostUsd ?? Infinity) - this.spentUsd;
    this.agent = await openAgent({
      ...{ ...person, dir, env, model, conversation: this.#conversation },
      ...{ supervisor: this.#supervisor, confine: this.#sandbox.confine },
      roots: { read: [this.#root], write: [this.#root] },
      limits: {
        timeMs: this.#asked.roundTimeout ?? DEFAULT_LIMITS.roundTimeoutMs,
        get costUsd() {
          return moneyLeft();
        },
      },
      onEvent: (event) => {
        if (event.type === "usage") this.spentUsd += event.usage.costUsd ?? 0;
        person.onEvent?.(event);
      },
      approve: async (call, signal) => {
        if (!this.#needsConsent(call)) return true;
        const consent = await person.consent(call, signal);
        if (consent === "always") this.#consented.add(commandOf(call));
        return consent !== "no";
      },
    });
  }

  #needsConsent(call: Call): boolean {
    const command = commandOf(call);
    if (this.#consented.has(command) || isAllowed(command, this.#allowed)) return false;
    // A sandbox holds the shell, but not what an MCP server does elsewhere.
    return this.#isHome || (call.effect === "command" && !(call.name === "shell" && this.#sandbox.system));
  }

  requireAgent(): Agent {
    if (this.agent) return this.agent;
    throw badInput("no_model", "There is no model yet.", "Add one with /model edit, or name one: /model ollama/NAME");
  }

  withoutKeys(text: string): string {
    return secretsOf(this.place.env).hide(text);
  }

  send(text: string, signal: AbortSignal): Promise<Outcome> {
    return this.requireAgent().send(withSkill(text, this.place), signal);
  }

  /** With no id, a new one. */
  switchTo(id?: string): void {
    this.#conversation = conversationFor({ resume: id }, this.place);
    if (this.agent) this.agent.conversation = this.#conversation;
  }

  /** Hands `task`, or else what was last asked, to the engine as a goal. The agent hears how it ended. */
  async loop(task: string, watch: WatchOptions): Promise<RunSummary> {
    const { model } = this.requireAgent().stats();
    const { messages } = this.#conversation;
    const requests = [
      ...messages.filter(isRequest).map((message) => wordsOf(textOf(message))),
      ...(task ? [this.withoutKeys(withSkill(task, this.place))] : []),
    ];
    const current = requests.pop();
    if (!current) throw badInput("empty_goal", "There is no task to hand over.", "Give one: /loop Fix the login bug");
    const reply = messages.findLast((message) => message.role === "assistant" && textOf(message));
    const goal = [
      current,
      requests.length > 0 && `For context, the user asked this earlier:\n${clip(requests.join("\n\n"), CONTEXT_CHARS)}`,
      reply && `Work may have begun. The agent's last words, unchecked, were:\n${clip(textOf(reply), CONTEXT_CHARS)}`,
    ];
    const [{ run }, { tellChannels }] = await Promise.all([import("../drive/goal.js"), import("../drive/run-news.js")]);
    const summary = await run(goal.filter(Boolean).join("\n\n"), {
      ...this.#options,
      ...watch,
      agent: "builtin",
      model,
    });
    const changed = summary.changes?.files.join(", ") || "nothing";
    const news = `Run ${summary.runId} worked on this unattended:\n${current}\n\nIt ended ${summary.outcome}, and changed ${changed}. ${summary.detail}`;
    this.#conversation.title ||= oneLine(current, 100);
    this.#conversation.add(fromUser(news, "nudge"));
    this.#conversation.record({ type: "usage", usage: summary.usage, model });
    for (const message of await tellChannels(this.place.env, summary)) watch.onEvent?.({ type: "warning", message });
    return summary;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.agent?.[Symbol.asyncDispose]();
    await this.#supervisor.close();
  }
}
