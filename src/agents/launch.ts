import { packageFile } from "../host/package.js";
import type { Launch } from "./adapter.js";
import { originOf } from "./genuine.js";
import { adapterOf } from "./table.js";

/** The process that a launch calls for, inside its sandbox. */
export function processFor(asked: Launch, prompt: string) {
  const { agent, dir, env } = asked;
  const adapter = adapterOf(agent.name);
  // The one placeholder of a preset's that is not known until its run has started.
  const args = agent.args.map((arg) => arg.replaceAll("{{STATE_DIR}}", (name) => env.AUTOLOOP_STATE_DIR ?? name));
  // A leading word that is no flag is a prompt or a subcommand, which a dialogue has no place for.
  const isGenuine = (args[0] ?? "-").startsWith("-") && adapter.genuine?.test(originOf(agent.command, env, dir));
  const launch: Launch = { ...asked, agent: { ...agent, args }, isGenuine };
  const { argv, env: own, ahead } = adapter.launch(launch, prompt);
  const start = {
    argv: launch.confine?.(argv) ?? argv,
    dir,
    env: own ? { ...env, ...own } : env,
    isPrivate: adapter.asScript,
    // A rule's command that is autoloop itself, such as a template's script.
    opensJournal: agent.name === "argv" && ["autoloop", packageFile("bin", "autoloop")].includes(agent.command),
  };
  return { adapter, launch, start, ahead };
}
