/** A first config.json and rules.json. */
import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readEditedOrEmpty } from "../../host/edited.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { replaceFile } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { didYouMean } from "../../host/suggest.js";
import { DEFAULT_PORT, readHubConfig, rulesPath } from "../../hub/config.js";
import { LOCAL, SHORT_AGENTS } from "../../hub/rules/relations.js";
import { newSecret } from "../../hub/secrets.js";
import { rememberedAgent } from "../../workflows/remembered.js";
import { type PlaceOptions, personsPlace } from "../drive/options.js";

export type InitRulesOptions = PlaceOptions & {
  /** An adapter's name. By default the one that the wizard remembers, else the first installed. */
  agent?: string;
  /** A command line with {prompt} in it, in place of `agent`. */
  command?: string;
  port?: number;
};

const TRY_PROMPT =
  "This is a trial of asking and resuming. Change no files. If the context file holds no answers, ask which colour " +
  'the owner prefers, with the options "Blue" and "Green", and end your turn. If it holds an answer, say which ' +
  "colour was chosen, and ask nothing more.";

/** Split as a shell would, though no shell will run it. */
function wordsOf(line: string): string[] {
  const word = /(?:[^\s'"|&;<>`\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/g;
  if (line.trim() === "" || line.replace(word, "").trim() !== "") {
    const next = "Give a program and its arguments, as in 'my-agent --ask {prompt}', and put pipes in a script.";
    throw badInput("bad_value", "--command is empty, has an open quote, or needs a shell.", next);
  }
  const quoting = /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/g;
  return (line.match(word) ?? []).map((text) =>
    text.replace(quoting, (_, bare, single, double) => bare ?? single ?? double.replace(/\\(["\\$`])/g, "$1")),
  );
}

function agentFor({ agent, command }: InitRulesOptions, dir: string, env: NodeJS.ProcessEnv) {
  const choices = `Use --agent ${SHORT_AGENTS.join("|")}, or --command 'my-agent {prompt}'.`;
  if (command !== undefined) {
    if (agent !== undefined) throw badInput("bad_usage", "--agent and --command rule each other out.", choices);
    return { use: "command", command: wordsOf(command) };
  }
  const liked = [rememberedAgent(dir, env, () => {}) ?? "", ...SHORT_AGENTS];
  const use = agent ?? liked.find((name) => SHORT_AGENTS.includes(name) && findProgram(name, env));
  if (use === undefined) throw brokenEnvironment("agent_missing", "No coding agent is on PATH.", choices);
  if (SHORT_AGENTS.includes(use)) return { use };
  throw badInput("unknown_agent", `Unknown agent "${use}".`, didYouMean(use, SHORT_AGENTS, choices));
}

const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

/** Writes whichever of the two is missing. A config.json that says nothing of the hub yet keeps what it has. */
export async function initRules(options: InitRulesOptions = {}) {
  const { dir, env } = personsPlace(options, "rules init");
  const { port = DEFAULT_PORT } = options;
  if (!Number.isInteger(port) || port < 1 || port > 65_535)
    throw badInput("bad_value", `The port cannot be ${port}.`, "Give a number from 1 to 65535.");
  const { folder } = readHubConfig(env);
  const [config, rules] = [join(folder, "config.json"), rulesPath(env)];
  const agent = existsSync(rules) ? null : agentFor(options, dir, env);
  const settings = JSON.parse(readEditedOrEmpty(config).trim() || "{}") ?? {};
  const needsConfig = Object.keys(settings).every((name) => name === "agent");

  if (needsConfig) {
    privateDir(folder);
    writeFileSync(config, "", { flag: "a" });
    chmodSync(config, 0o600);
    const hub = { url: `http://127.0.0.1:${port}`, hub: { listen: `127.0.0.1:${port}` }, worker: { capacity: 2 } };
    const keys = { source: { name: LOCAL, key: newSecret() }, owner: newSecret() };
    replaceFile(config, json({ ...settings, ...hub, channels: { desktop: {} }, ...keys }));
  }
  if (agent) {
    const when = { source: LOCAL, types: ["try.start"] };
    const starter = {
      $schema: packageFile("schema", "rules.schema.json"),
      sources: { [LOCAL]: { name: "This machine" } },
      ...((needsConfig || settings.channels?.desktop) && { channels: { desktop: { name: "Desktop" } } }),
      agents: { agent: { name: "Agent", ...agent } },
      rules: [{ name: "try", when, to: "agent", cwd: privateDir(join(folder, "try")), prompt: TRY_PROMPT }],
    };
    privateDir(dirname(rules));
    writeFileSync(rules, json(starter), { flag: "wx", mode: 0o600 });
  }
  const warnings = [
    !needsConfig && options.port !== undefined && `The port was not changed: edit ${config}.`,
    !agent && (options.agent ?? options.command) && `The agent was not changed: edit ${rules}.`,
    agent?.command?.every((word) => !word.includes("{prompt}")) && "The command has no {prompt}, so it gets none.",
  ].filter((warning) => typeof warning === "string");
  const written = [...(needsConfig ? [config] : []), ...(agent ? [rules] : [])];
  return { written, kept: [config, rules].filter((file) => !written.includes(file)), warnings };
}
