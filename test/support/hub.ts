/** A real `autoloop up` in a scratch project. It ends with the project. */
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./project.js";

/** In one step, so that a running hub never reads half of it. */
export function writeHome(project, name: string, contents: object | string): void {
  const file = join(project.home, name);
  mkdirSync(project.home, { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.part`, typeof contents === "string" ? contents : JSON.stringify(contents, null, 2));
  renameSync(`${file}.part`, file);
}

/**
 * A whole rules file. Unless it says otherwise, each rule takes every event of the source `local` to the project's
 * scripted agent, in the project's folder.
 */
export function rulesOf(project, rules: object[] = [{}], top: object = {}) {
  const launch = project.agent.endsWith("/claude") ? { use: "claude" } : { use: "command", command: [project.agent] };
  const usual = { when: { source: "local", types: ["*"] }, to: "agent", cwd: project.dir, prompt: "See to it." };
  // With a shared journal, a rule would wait for a worker of that name.
  const worker = project.env.AUTOLOOP_DATABASE_URL ? undefined : "here";
  return {
    sources: { local: { name: "Local" } },
    agents: { agent: { name: "Agent", worker, ...launch } },
    rules: rules.map((rule, at) => ({ name: at === 0 ? "work" : `work ${at + 1}`, ...usual, ...rule })),
    ...top,
  };
}

type Setup = { rules?: object | string; config?: object; env?: Record<string, string>; args?: string[] };

/** Resolves once it listens. With no `rules`, the file is left as it is, as for a restart. */
export async function up(project, { rules, config, env, args = ["--port", "0"] }: Setup = {}) {
  if (rules) writeHome(project, "rules.json", rules);
  if (config) writeHome(project, "config.json", config);
  const { child, seen, done } = project.start(["up", ...args], { env });
  let hasEnded = false;
  done.then(() => {
    hasEnded = true;
  });
  const shows = async (words: RegExp) => {
    await until(() => hasEnded || words.test(seen.stdout + seen.stderr), `the hub to say ${words}`);
    const found = words.exec(seen.stdout + seen.stderr);
    if (!found) throw new Error(`the hub ended without saying ${words}:\n${seen.stdout}${seen.stderr}`);
    return found;
  };
  const [link, url] = await shows(/(http:\/\/[^\s/]+)\S*(?=\s)/);
  return {
    /** With no path, such as http://127.0.0.1:40123. */
    url,
    /** As printed. */
    link,
    child,
    seen,
    done,
    shows,
    /** Resolves with its exit code and output. */
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return done;
    },
  };
}

/** Waits until `status --json` passes `holds`, and gives it. */
export const statusWhen = (project, holds: (status) => unknown) =>
  until(async () => {
    const status = await project.json("status");
    return holds(status) && status;
  }, String(holds));

/** Waits until so many rounds have finished and none is at work. */
export const roundsDone = (project, count: number) =>
  statusWhen(project, ({ totals }) => totals.done + totals.nothing >= count && totals.running === 0);
