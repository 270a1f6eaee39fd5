/** A user's own adapter. `AgentSpec.command` is its `plugins/<use>/agent.ts`. */
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { addUsage, type Failure, NO_USAGE, type Usage } from "../core/round.js";
import { brokenEnvironment } from "../host/errors.js";
import { orElse } from "../host/files.js";
import type { Adapter, Launch, Progress } from "./adapter.js";
import { scriptFailure } from "./argv.js";
import { asArgument, command } from "./command.js";
import { classify } from "./failures.js";
import { amount, type Fields, fields, text } from "./json.js";
import { growth, tokens } from "./prices.js";

type Plugin = {
  command(turn: object): unknown;
  read(stdout: string, code: number | null, stderr: string): unknown;
};

const READ_EVERY_MS = 1_000;

/** Runs some of the user's code, and blames its file for what that throws. */
function inPlugin<T>(file: string, use: (plugin: Plugin) => T): T {
  try {
    const plugin = createRequire(file)(file).default;
    if (typeof plugin?.command === "function" && typeof plugin.read === "function") return use(plugin);
    throw new Error("its default export needs the functions command and read");
  } catch (error) {
    const why = error instanceof Error ? error.message : String(error);
    throw brokenEnvironment("bad_plugin", `The plugin ${file} failed: ${why}.`, "Put it right, and restart the hub.");
  }
}

/** The id that a new conversation is offered, by its round's variables. */
const offered = new WeakMap<object, string>();

export const plugin: Adapter = {
  ...command,
  can: { ...command.can, resume: true },
  asScript: true,
  launch({ agent, dir, env, resume, readOnly }: Launch, prompt = "") {
    const contextFile = env.AGENT_AUTOLOOP_CONTEXT ?? "";
    const session = resume?.id ?? crypto.randomUUID();
    offered.set(env, session);
    const { access, ...optional } = { ...agent.tuning, model: agent.model, command: agent.args[0] && agent.args };
    const turn = {
      ...{ prompt: asArgument(prompt, env), session, resume: resume !== null, cwd: dir },
      ...{ access: readOnly ? "read" : access, contextFile, folder: dirname(contextFile) },
      ...Object.fromEntries(Object.entries(optional).filter(([, value]) => value)),
    };
    return inPlugin(agent.command, (loaded) => {
      const given = loaded.command(turn);
      const [program, ...args] = Array.isArray(given) ? given.map(String) : [];
      if (!program) throw new Error("command() must return a list of arguments");
      return { argv: [program, ...args] };
    });
  },
  reader({ agent, resume, env }) {
    const progress: Progress = { activity: "", openTools: 0, usage: NO_USAGE, session: resume, phase: "working" };
    const before = resume?.total ?? NO_USAGE;
    let readAt = Date.now();
    function read(stdout: string, code: number | null, stderr: string): Fields {
      const said = fields(inPlugin(agent.command, (loaded) => loaded.read(stdout, code, stderr)));
      if (said.usage) progress.usage = usageIn(fields(said.usage));
      else if (said.sessionUsage) progress.usage = since(before, usageIn(fields(said.sessionUsage)));
      const id = text(said.session) || (said.started ? offered.get(env) : progress.session?.id);
      progress.session = id ? { id, total: addUsage(before, progress.usage) } : null;
      if (said.finished) progress.phase = "finished";
      return said;
    }
    return {
      progress,
      line() {},
      poll(soFar) {
        if (Date.now() - readAt < READ_EVERY_MS) return;
        readAt = Date.now();
        orElse(null, () => read(soFar(), null, ""));
      },
      finish(exit) {
        // One that lingered after its result was ended by the engine, and is not to blame.
        const code = exit.code ?? (progress.phase === "finished" ? 0 : 1);
        const said = orElse<Fields>({ error: `read() of ${agent.command} threw an error.` }, () =>
          read(exit.stdout, code, exit.stderr),
        );
        const message = text(said.text).trim();
        const failure: Failure | null = said.error
          ? classify(text(said.error), exit.now)
          : scriptFailure({ ...exit, code }, message);
        const isLost = failure?.kind === "crashed" && resume && said.started === false;
        const verdict = { message, denials: [], unfinishedTasks: [] };
        return { ...verdict, failure: isLost ? { ...failure, kind: "session_lost" } : failure };
      },
    };
  },
};

const usageIn = ({ input, output, cached, cost }: Fields): Usage => ({
  ...tokens(input, output, cached, 0),
  costUsd: amount(cost),
});

const since = (before: Usage, total: Usage): Usage => ({
  ...growth(before, total),
  costUsd: total.costUsd && Math.max(0, total.costUsd - (before.costUsd ?? 0)),
});
