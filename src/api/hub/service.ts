/** The hub as a service of the user's own. */

import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { oneLine } from "../../core/format.js";
import { pause } from "../../host/clock.js";
import { databaseUrl } from "../../host/database-url.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { readOrEmpty } from "../../host/files.js";
import { privateDir } from "../../host/home.js";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { readHubConfig, rulesPath } from "../../hub/config.js";
import { isHubRunning } from "../../hub/presence.js";
import { readRules } from "../../hub/rules/file.js";
import { type Call, MANAGERS, MARK, type Manager } from "../../hub/service-managers.js";
import { type PlaceOptions, personsPlace } from "../drive/options.js";

/** Other users can read a service's variables, so only these are recorded. */
const PLACES = [
  "AUTOLOOP_HOME",
  "AGENT_AUTOLOOP_HOME",
  "AGENT_AUTOLOOP_RULES",
  "XDG_CONFIG_HOME",
  "CODEX_HOME",
  "CLAUDE_CONFIG_DIR",
];
const SETTINGS = ["SHELL", "LANG", "TZ"];
const NEEDED_SECRET =
  /^(?:ANTHROPIC_|OPENAI_|CODEX_|CLAUDE_CODE_|GH_|GITHUB_)\w*(?:API_KEY|TOKEN)$|^AGENT_AUTOLOOP_SECRET_/;

const START_WAIT_MS = 10_000;

const urlFile = (home: string) => join(home, "service.url");

function serviceAt(options: PlaceOptions, command: string) {
  const place = personsPlace(options, command);
  const manager = MANAGERS.find(({ program }) => findProgram(program, place.env));
  if (!manager) {
    const next = "Run `autoloop up` under a supervisor of your own, such as tmux or a container's restart policy.";
    throw brokenEnvironment("no_service_manager", "Neither systemctl nor launchctl is on PATH.", next);
  }
  const file = manager.file(place.env);
  const before = readOrEmpty(file);
  if (before && !before.includes(MARK))
    throw badInput("foreign_service", `${file} was not written by autoloop.`, "Move it aside, or manage it yourself.");
  return { ...place, manager, file, before };
}

async function perform({ program }: Manager, calls: Call[], env: NodeJS.ProcessEnv): Promise<void> {
  for (const { args, mayFail, tries = 1 } of calls) {
    for (let attempt = 1; ; attempt++) {
      const { status, stderr, error } = spawnSync(program, args, { env, encoding: "utf8", timeout: 60_000 });
      if (status === 0 || mayFail) break;
      if (attempt === tries) {
        const message = `\`${program} ${args.join(" ")}\` failed: ${oneLine(stderr || error?.message || `exit ${status}`, 300)}`;
        const next = "(It needs a login session of your own, not su or sudo.) `autoloop up` runs the hub without it.";
        throw brokenEnvironment("service_failed", message, next);
      }
      await pause(1_000);
    }
  }
}

/** Installs or renews it, with this shell's PATH, and starts it. */
export async function installService(options: PlaceOptions = {}) {
  const { dir, env, home, manager, file, before } = serviceAt(options, "service install");
  readRules(rulesPath(env), env);
  const { secrets, folder } = readHubConfig(env);
  if (!before && isHubRunning(home))
    throw badInput(
      "hub_running",
      "A hub is already running here.",
      "Stop that `autoloop up`, then install the service.",
    );

  const url = databaseUrl({ home, env });
  if (url) writeFileSync(urlFile(privateDir(home)), url, { mode: 0o600 });
  const recorded = [
    ["AUTOLOOP_DATABASE_URL_FILE", url && urlFile(home)],
    ["PATH", [...new Set(env.PATH?.split(delimiter).filter(isAbsolute))].join(delimiter)],
    ...PLACES.map((name) => [name, env[name] && resolve(dir, env[name])]),
    ...SETTINGS.map((name) => [name, env[name]]),
  ];
  const service = {
    // The launcher finds its own Node, so the service outlasts an upgrade of either.
    command: [packageFile("bin", "autoloop"), "up"],
    env: Object.fromEntries(recorded.filter(([, value]) => value)),
    log: join(privateDir(home), "up.log"),
  };
  // launchd would make it readable by all.
  writeFileSync(service.log, "", { flag: "a", mode: 0o600 });
  privateDir(dirname(file));
  writeFileSync(file, manager.text(service), { mode: 0o600 });
  try {
    await perform(manager, manager.start(file), env);
  } catch (error) {
    if (before) writeFileSync(file, before);
    else {
      await perform(manager, manager.stop(), env).catch(() => {});
      rmSync(file);
    }
    throw error;
  }

  for (let waited = 0; waited < START_WAIT_MS && !isHubRunning(home); waited += 100) await pause(100);
  const running = isHubRunning(home);
  const unseen = Object.keys(env).filter((name) => NEEDED_SECRET.test(name) && !Object.hasOwn(secrets, name));
  const warnings = [
    ...(running ? [] : ["The hub has not come up. Its log says why."]),
    ...unseen.map((name) => `The service does not get ${name}. If it needs it, put it in ${folder}/secrets.env.`),
  ];
  return { manager: manager.name, file, running, hints: manager.hints(service), warnings };
}

export async function removeService(options: PlaceOptions = {}) {
  const { env, home, manager, file, before } = serviceAt(options, "service remove");
  if (before) {
    await perform(manager, manager.stop(), env);
    rmSync(file);
    rmSync(urlFile(home), { force: true });
    await perform(manager, manager.forget, env);
  }
  return { manager: manager.name, file, removed: before !== "" };
}
