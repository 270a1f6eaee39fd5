import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { onPostgres } from "../journal/both.js";
import { roundsDone, up, writeHome } from "../support/hub.js";
import { PASSWORD } from "../support/postgres.js";
import { BIN, test, until } from "../support/project.js";

const ODD = `/opt/50% "of" $HOME & <more>`;

/** A start returns once the test has brought the hub up in its place. */
const STARTS = 'case $* in *restart*|bootstrap*) until [ -e "$LAB/started" ]; do /bin/sleep 0.05; done;; esac';

/** The scripted manager is the only one on PATH, so a real one is never called. It notes each call. */
function managed(create, program: "systemctl" | "launchctl" | "none", script = "", setup = {}) {
  const project = create({ ...setup, git: "none", files: {}, builder: ["say Done."] });
  const bin = dirname(project.agent);
  const lab = dirname(bin);
  writeFileSync(join(lab, "manager"), `#!/bin/sh\necho "$*" >> "$LAB/calls"\n${script}\n${STARTS}\n`);
  execFileSync("install", ["-m", "755", join(lab, "manager"), join(bin, program)]);
  writeHome(project, "config.json", { hub: { listen: "127.0.0.1:0" } });
  writeHome(project, "rules.json", { rules: [] });
  const env = { PATH: `${bin}:.:${ODD}:${bin}`, ANTHROPIC_API_KEY: "made-up" };
  const name =
    program === "launchctl" ? "Library/LaunchAgents/autoloop.hub.plist" : ".config/systemd/user/autoloop.service";
  const calls = () => project.labFile("calls")?.trim().split("\n") ?? [];
  const service = (verb: string, more = {}) =>
    project.start(["service", verb, "--json"], { env: { ...env, ...more } }).done;
  const file = join(lab, "home", name);
  async function install(more = {}) {
    const installing = service("install", more);
    await until(() => calls().length === 3);
    const [, PATH] = /(?:"PATH=|PATH<\/key><string>)(.*)(?:"|<\/string>)$/m.exec(readFileSync(file, "utf8"));
    await up(project, { env: { PATH } }).finally(() => writeFileSync(join(lab, "started"), ""));
    return (await installing).json;
  }
  return { project, bin, lab, file, calls, service, install };
}

test("systemd: the unit is quoted, holds no secret, is started, and is removed", async ({ create }) => {
  const { bin, file, calls, service, install } = managed(create, "systemctl");
  const installed = await install();
  expect(installed).toMatchObject({
    file,
    running: true,
    warnings: [expect.stringMatching(/ANTHROPIC_API_KEY/)],
  });
  const unit = readFileSync(file, "utf8");
  expect(unit).toContain(`ExecStart="${BIN}" "up"\nEnvironment="PATH=${bin}:/opt/50%% \\"of\\" $HOME & <more>"\n`);
  expect(unit).not.toContain("made-up");
  expect((await service("remove")).json.removed).toBe(true);
  expect((await service("remove")).json.removed).toBe(false);
  expect([existsSync(file), ...calls().map((call) => call.replace("--user ", ""))]).toEqual([
    false,
    ...["daemon-reload", "enable autoloop.service", "restart autoloop.service"],
    ...["disable --now autoloop.service", "daemon-reload"],
  ]);
});

test("launchd: the plist is escaped, and a job that was not loaded is no obstacle", async ({ create }) => {
  const { project, bin, file, calls, service, install } = managed(create, "launchctl", '[ "$1" != bootout ] || exit 3');
  const installed = await install({ AUTOLOOP_HOME: "../home/.autoloop" });
  expect(installed).toMatchObject({ manager: "launchd", running: true });
  const plist = readFileSync(file, "utf8");
  expect(plist).toContain(`<key>PATH</key><string>${bin}:/opt/50% "of" $HOME &amp; &lt;more&gt;</string>`);
  expect(plist).toContain(`<key>AUTOLOOP_HOME</key><string>${project.home}</string>`);
  expect(calls().at(-1)).toBe(`bootstrap gui/${process.getuid()} ${file}`);
  expect([(await service("remove")).code, existsSync(file)]).toEqual([0, false]);
});

test("F47: a hub on the recorded PATH finds an agent in a version manager's folder", async ({ create }) => {
  const { project, bin, lab, install } = managed(create, "systemctl");
  const versions = join(lab, "versions/24/bin");
  writeFileSync(join(lab, "poll"), "#!/bin/sh\necho Found.\n");
  mkdirSync(versions, { recursive: true });
  execFileSync("install", ["-m", "755", join(lab, "poll"), versions]);
  writeHome(project, "rules.json", {
    agents: { poll: { name: "Poll", use: "command", command: ["poll"] } },
    rules: [{ name: "a", when: { types: ["*"] }, to: "poll", cwd: project.dir }],
  });
  await install({ PATH: `${bin}:${versions}:/usr/bin:/bin` });
  await project.cli("emit", "go");
  expect(JSON.stringify(await roundsDone(project, 1))).toContain("Found.");
});

onPostgres("a service is told of its database by a private file, and not in its unit", async ({ create }) => {
  const { project, file, install, service } = managed(create, "systemctl", "", { database: "postgres" });
  await install();
  const unit = readFileSync(file, "utf8");
  const [, urlFile] = /AUTOLOOP_DATABASE_URL_FILE=(.*)"/.exec(unit);
  expect([unit.includes(PASSWORD), statSync(urlFile).mode & 0o777]).toEqual([false, 0o600]);
  const env = { AUTOLOOP_DATABASE_URL: "", AUTOLOOP_DATABASE_URL_FILE: urlFile };
  const emit = () => project.start(["emit", "go", "--json"], { env }).done;
  expect((await emit()).code).toBe(0);
  expect((await project.json("status")).unrouted).toMatchObject([{ type: "go" }]);
  await service("remove");
  expect((await emit()).json.error.code).toBe("bad_database_url");
});

test("a manager that refuses leaves no unit behind, and a missing one is named", async ({ create }) => {
  const { file, service } = managed(create, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
  expect(await service("install")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/daemon-reload.*connect to bus/),
  });
  expect(existsSync(file)).toBe(false);
  expect((await managed(create, "none").service("install")).json.error.code).toBe("no_service_manager");
});

test("install refuses a running hub, broken rules and a unit of the user's own", async ({ create }) => {
  const { project, file, calls, service } = managed(create, "systemctl");
  await up(project);
  expect((await service("install")).json.error.code).toBe("hub_running");
  writeHome(project, "rules.json", {});
  expect((await service("install")).json.error.code).toBe("bad_rules");
  writeHome({ home: dirname(file) }, "autoloop.service", "[Service]\n");
  for (const verb of ["install", "remove"]) expect((await service(verb)).json.error.code).toBe("foreign_service");
  expect([calls(), readFileSync(file, "utf8")]).toEqual([[], "[Service]\n"]);
});
