/** The built-in agent, at work on one saved conversation. It reads nothing of the process, so many can run side by side. */
import { duration } from "../core/format.js";
import type { Usage } from "../core/round.js";
import { Mutex } from "../host/mutex.js";
import { type Confine, type Supervisor, unconfined } from "../host/supervisor.js";
import { Budget, type Limits } from "./budget.js";
import { type Config, readConfig } from "./config.js";
import { Conversation, conversationsDir, newConversation } from "./conversation.js";
import { type AgentEvent, type Call, type Outcome, Stop } from "./events.js";
import { type Connections, openConnections } from "./http.js";
import { compress, contextLimit, contextTokens, converse, type Loop } from "./loop.js";
import { fromUser } from "./messages.js";
import { type ChosenModel, chooseModel } from "./models.js";
import { type Entry, readModelsFile } from "./models-file.js";
import { systemPrompt } from "./prompt.js";
import { type Secrets, secretsOf } from "./secrets.js";
import type { Tool, ToolContext } from "./tool.js";
import { toolsOfAgent, toolsOfSubAgent } from "./tools/choice.js";
import { removeSpills, spillDirIn } from "./tools/long-output.js";
import { openTools, type Toolbox } from "./tools/table.js";

export type { AgentEvent, Call, Outcome };

export type AgentOptions = {
  dir: string;
  /** With the models' keys, which its tools do not get. */
  env: NodeJS.ProcessEnv;
  supervisor: Supervisor;
  confine?: Confine;
  /** By default, `dir` alone. */
  roots?: ToolContext["roots"];
  /** By default, a new one. */
  conversation?: Conversation;
  model?: string | null;
  effort?: Entry["effort"];
  readOnly?: boolean;
  withoutTools?: string[];
  /** For each `send`. Turns are MAX_ITERATIONS by default. */
  limits?: Limits;
  onEvent?(event: AgentEvent): void;
  /** Asked of each call that does more than read, one at a time. Text refuses it, and tells the model why. */
  approve?(call: Call, signal: AbortSignal): Promise<boolean | string>;
  /** Asked between steps for anything that a person has said meanwhile. */
  guidance?(): string | null;
  notify?: ToolContext["notify"];
};

export type Stats = {
  model: string;
  /** Of the whole conversation, with its sub-agents and summaries. */
  usage: Usage;
  contextTokens: number;
  /** Where compression starts. */
  contextLimit: number;
  messages: number;
  compressions: number;
  savedTokens: number;
};

/** Throws an AutoloopError for a missing key, an unknown model or a broken file. Warnings come as events. */
export async function openAgent(options: AgentOptions): Promise<Agent> {
  const { dir, env, supervisor, confine = unconfined } = options;
  const [model, config, secrets] = [chooseModel(env, options.model), readConfig(env), secretsOf(env)];
  const warn = (text: string) => options.onEvent?.({ type: "warning", text: secrets.hide(text) });
  for (const text of [...readModelsFile(env).warnings, ...config.warnings]) warn(text);
  const system = secrets.hide(systemPrompt(dir, env));
  const toolbox = await openTools({ dir, env: secrets.env, supervisor, confine, warn });
  return new Agent(options, { model, config, secrets, system, toolbox });
}

type Parts = { model: ChosenModel; config: Config; secrets: Secrets; system: string; toolbox: Toolbox };

export class Agent implements AsyncDisposable {
  /** Set it between two `send`s to clear the conversation or resume another. */
  conversation: Conversation;
  readonly #options: AgentOptions;
  readonly #parts: Parts;
  readonly #tools: Tool[];
  readonly #connections: Connections;
  readonly #spillDir: string;
  readonly #asking = new Mutex();
  #subAgents = 0;

  constructor(options: AgentOptions, parts: Parts) {
    this.#options = options;
    this.#parts = parts;
    this.conversation = options.conversation ?? newConversation(options.env, options.dir);
    this.#tools = toolsOfAgent(parts.toolbox.tools, options, (text) => this.#emit({ type: "warning", text }));
    this.#connections = openConnections(options.env);
    this.#spillDir = spillDirIn(conversationsDir(options.env, "output"));
  }

  /** The conversation goes on with it. models.yaml is read again. Null is the default model. */
  setModel(id: string | null): void {
    this.#parts.model = chooseModel(this.#options.env, id);
    this.#parts.secrets = secretsOf(this.#options.env);
  }

  /** Works until the model answers, or something stops it. */
  send(text: string, signal?: AbortSignal): Promise<Outcome> {
    return this.#work(signal, (loop) => {
      loop.conversation.add(fromUser(loop.hands.hide(text)));
      return converse(loop);
    });
  }

  /** Null when there was nothing to gain, and an outcome when it was stopped. */
  async compress(signal?: AbortSignal): Promise<{ fromTokens: number; toTokens: number } | Outcome | null> {
    const before = this.stats();
    const outcome = await this.#work(signal, async (loop) => String(await compress(loop)));
    if (outcome.end !== "answered") return outcome;
    const after = this.stats();
    return after.compressions > before.compressions
      ? { fromTokens: before.contextTokens, toTokens: after.contextTokens }
      : null;
  }

  stats(): Stats {
    const { conversation } = this;
    const { usage, messages, compressions, savedTokens } = conversation;
    return {
      ...{ model: this.#parts.model.id, usage, messages: messages.length, compressions, savedTokens },
      contextTokens: contextTokens({ conversation, system: this.#parts.system, hands: { tools: this.#tools } }),
      contextLimit: contextLimit(this.#parts),
    };
  }

  /** The background commands that disposing would end. */
  running(): string[] {
    return this.#parts.toolbox.running().map(this.#parts.secrets.hide);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#connections[Symbol.dispose]();
    await this.#parts.toolbox[Symbol.asyncDispose]();
    removeSpills(this.#spillDir);
  }

  async #work(interrupt: AbortSignal | undefined, job: (loop: Loop) => Promise<string>): Promise<Outcome> {
    const { turns = this.#parts.config.MAX_ITERATIONS, timeMs, costUsd } = this.#options.limits ?? {};
    using held = new DisposableStack();
    held.use(this.conversation.hold());
    for (const text of this.conversation.warnings.splice(0)) this.#emit({ type: "warning", text });
    const stop = new AbortController();
    const onInterrupt = () => stop.abort(new Stop("interrupted", "Interrupted."));
    if (interrupt?.aborted) onInterrupt();
    interrupt?.addEventListener("abort", onInterrupt);
    held.defer(() => interrupt?.removeEventListener("abort", onInterrupt));
    if (timeMs)
      held.use(
        setTimeout(
          () => stop.abort(new Stop("time_limit", `Stopped at the time limit of ${duration(timeMs)}.`)),
          timeMs,
        ),
      );
    try {
      return { end: "answered", text: await job(this.#loop(new Budget(turns, costUsd ?? Infinity), stop.signal)) };
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
      return { end: error.end, text: this.#parts.secrets.hide(error.message) };
    }
  }

  #loop(budget: Budget, signal: AbortSignal): Loop {
    const { conversation } = this;
    const { dir, supervisor, confine = unconfined, readOnly = false, effort, guidance, notify, roots } = this.#options;
    const { model, config, system, secrets } = this.#parts;
    const loop: Loop = {
      ...{ conversation, system, config, budget, guidance, fetch: this.#connections.fetch },
      model: effort ? { ...model, effort } : model,
      onUsage: ({ input, output, cacheRead, cacheWrite, cost }) => {
        if (input + output + cacheRead + cacheWrite === 0) return;
        const usage = {
          inputTokens: input,
          outputTokens: output,
          cacheReadTokens: cacheRead,
          cacheWriteTokens: cacheWrite,
          costUsd: cost.total,
        };
        budget.spend(cost.total);
        conversation.record({ type: "usage", usage, model: model.id });
        this.#emit({ type: "usage", usage, contextTokens: contextTokens(loop), contextLimit: contextLimit(loop) });
      },
      hands: {
        ...{ tools: this.#tools, readOnly, timeoutMs: config.TOOL_TIMEOUT * 1000, hide: secrets.hide },
        context: {
          ...{
            dir,
            supervisor,
            confine,
            signal,
            env: secrets.env,
            spillDir: this.#spillDir,
            todos: conversation.todos,
            seen: conversation.seen,
          },
          roots: roots ?? { read: [dir], write: readOnly ? [] : [dir] },
          async notify(title, text) {
            if (!notify) throw new Error("Nobody can be notified from here. Say it in your answer.");
            await notify(secrets.hide(title), secrets.hide(text));
          },
        },
        delegate: (prompt, access, stopped) => this.#delegate(loop, prompt, access, stopped),
        refusal: (call) => this.#refusal(call, signal),
        emit: (event) => this.#emit(event),
      },
    };
    return loop;
  }

  #delegate(parent: Loop, prompt: string, access: "read" | "edit", signal: AbortSignal): Promise<string> {
    const subAgent = ++this.#subAgents;
    const conversation = new Conversation(null);
    conversation.add(fromUser(prompt));
    const { hands } = parent;
    const readOnly = hands.readOnly || access === "read";
    return converse({
      ...{ ...parent, conversation, guidance: undefined },
      hands: {
        ...{ ...hands, readOnly, delegate: null },
        tools: toolsOfSubAgent(hands.tools, readOnly),
        context: { ...hands.context, signal, todos: conversation.todos, seen: conversation.seen },
        emit: (event) => this.#emit({ ...event, subAgent }),
      },
    });
  }

  async #refusal(call: Call, signal: AbortSignal): Promise<string | null> {
    const { approve } = this.#options;
    if (!approve) return null;
    const answer = await this.#asking.run(async () => !signal.aborted && approve(call, signal));
    return answer === true ? null : `The user did not allow this. ${answer || "Do not try it another way."}`;
  }

  #emit(event: AgentEvent): void {
    const { hide } = this.#parts.secrets;
    if (event.type === "retry") this.#options.onEvent?.({ ...event, error: hide(event.error) });
    else this.#options.onEvent?.(event.type === "warning" ? { ...event, text: hide(event.text) } : event);
  }
}
