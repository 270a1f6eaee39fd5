/** Secrets stay out of what is kept and sent, and state is for the user alone. */
import { chmodSync, globSync, lstatSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { roundsDone, rulesOf, up, writeHome } from "../support/hub.js";
import { BIN, FIX, receipt, test, until } from "../support/project.js";
import { madeUp, TOKEN } from "../support/secrets.js";
import { mockService } from "../support/services.js";

const KEY = madeUp("key");
const env = { DEPLOY_TOKEN: KEY, OTHER_API_KEY: "dummy" };

/** The files under a folder that hold any of the secrets. */
const leaksIn = (dir: string, ...secrets: string[]) =>
  globSync("**", { cwd: dir }).filter((name) => {
    const file = join(dir, name);
    return lstatSync(file).isFile() && secrets.some((secret) => readFileSync(file).includes(secret));
  });

test("what an agent and a check print is masked wherever it goes, and the work is not", async ({ create }) => {
  const inHalves = `printf %s ${KEY.slice(0, 9)}; sleep 0.2; echo ${KEY.slice(9)} dummy`;
  const project = create({
    env,
    builder: [
      `${inHalves}; echo ${TOKEN} >&2; autoloop memory add learning "Use $DEPLOY_TOKEN"; say "Done with $DEPLOY_TOKEN"`,
      `autoloop ask "Is $DEPLOY_TOKEN right?" yes no; say Asked.`,
      `echo "$DEPLOY_TOKEN ${TOKEN}" > kept.txt\n${FIX}`,
    ],
    reviewer: [`cp "$AUTOLOOP_PROMPT_PATH" "$LAB/read"; autoloop emit review.passed "Saw ${TOKEN}"; say Reviewed.`],
  });
  project.write({ "autoloops.toml": `notify.command = 'cat >> "$LAB/notified"'\n` });
  const events = join(project.lab, "events");
  const check = ["--check", 'echo "with $DEPLOY_TOKEN"; npm test'];
  const asked = await project.cli(
    "run",
    "Fix add",
    "--agent",
    project.agent,
    "--verbose",
    "--events",
    events,
    ...check,
  );
  expect(asked.stdout + asked.stderr).toContain("[secret] dummy");
  expect((await project.json("status")).cards).toMatchObject([{ title: "Is [secret] right?" }]);
  const answered = await project.cli("answer", "1", "1", "--json");
  expect(answered.json).toMatchObject({ outcome: "verified" });

  const told = JSON.stringify([asked, answered, project.labFile("events"), project.labFile("notified")]);
  expect([KEY, TOKEN].filter((secret) => told.includes(secret))).toEqual([]);
  expect(project.labFile("notified")).toContain("[secret]");
  expect(leaksIn(project.home, KEY, TOKEN)).toEqual([]);
  expect(project.read("kept.txt")).toBe(`${KEY} ${TOKEN}\n`);
  expect(project.labFile("read")).toContain(`+${KEY} ${TOKEN}`);
});

test("a resumed run has its own check, and the secret that it was given as an answer", async ({ create }) => {
  const project = create({ env, builder: ["autoloop ask 'Which token?'; say Asked.", FIX] });
  const check = `test "$DEPLOY_TOKEN" = ${KEY} && npm test`;
  expect(await project.run("--check", check)).toMatchObject({ outcome: "waiting" });
  const answered = await project.cli("answer", "1", TOKEN, "--json");
  expect(answered.json).toMatchObject({ outcome: "verified" });
  expect(project.prompt(2)).toContain(TOKEN);
});

test("a job's receipt counts, and reaches a channel without the hub's secrets", async ({ create }) => {
  using mock = await mockService("slack");
  const text = `$SAVED $(cat "$AUTOLOOP_HOME/token") ${TOKEN}`;
  const block = receipt({ ask: [{ title: "Rotate?", text: "TEXT", options: ["Yes", "No"] }] });
  const project = create({ builder: [`echo "Saw $SAVED"; sed "s/TEXT/${text}/" <<'EOF'\n${block}\nEOF`] });
  writeHome(project, "secrets.env", `SAVED=${KEY}\n`);
  const hub = await up(project, { rules: rulesOf(project), config: { channels: { team: mock.config } } });
  await project.cli("emit", "demo.go");
  await roundsDone(project, 1);
  expect(await until(() => mock.texts()[0])).toContain("[secret] [secret] [secret]");
  await project.start(["tell", "note"], { stdin: `Found ${TOKEN}` }).done;
  expect(await until(() => mock.texts()[1])).toContain("Found [secret]");
  expect(JSON.stringify(await hub.stop())).not.toContain(KEY);
  expect(leaksIn(project.home, KEY, TOKEN)).toEqual(["secrets.env"]);
});

test.for(["022", "000"])("with umask %s, nobody else can reach any state", async (umask, { create }) => {
  const project = create();
  mkdirSync(project.home);
  chmodSync(project.home, 0o755);
  const start = (...args: string[]) =>
    project.start(["-c", `umask ${umask}; exec "$0" "$@"`, BIN, ...args], { program: "sh" });
  const out = join(project.lab, "out");
  mkdirSync(out);
  for (const args of [
    project.runArgs("Fix add", "--events", join(out, "events")),
    ["rules", "init", "--command", "true {prompt}"],
    ["report", "--output", join(out, "report.html")],
    ["report"],
    ["backup", join(out, "backup")],
  ])
    expect(await start(...args).done).toSatisfy(({ code }) => code === 0);
  const hub = start("up", "--port", "0");
  await until(() => hub.seen.stdout.includes("http://"));

  const exposed = (dir: string) =>
    readdirSync(dir).filter((name) => lstatSync(join(dir, name), { throwIfNoEntry: false })?.mode & 0o077);
  expect([project.home, out, join(project.dir, ".autoloop")].flatMap(exposed)).toEqual([]);
  const ofJournal = project.env.AUTOLOOP_DATABASE_URL ? "machine" : "journal.db-wal";
  expect(readdirSync(project.home)).toEqual(expect.arrayContaining([ofJournal, "token", "runs"]));
});
