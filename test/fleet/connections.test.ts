/** Ways to the database other than a plain connection. */
import { execFileSync, spawn } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { findProgram } from "../../src/host/path.js";
import { checklist, DO, when } from "../support/plans.js";
import { PASSWORD, startCluster, unprivileged } from "../support/postgres.js";
import { flat, needs, until } from "../support/project.js";
import { fleetPlan, test } from "./fleet.js";

const [OPENSSL, PGBOUNCER] = ["openssl", "pgbouncer"].map((name) =>
  findProgram(name, { PATH: `${process.env.PATH}:/usr/sbin` }),
);

/** One that the servers' user owns. */
function serversFolder(onTestFinished) {
  const [folder, user] = [mkdtempSync("/tmp/autoloop-server-"), unprivileged()];
  if (user) chownSync(folder, user.uid, user.gid);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return { folder, options: { ...user, cwd: folder, stdio: "pipe" } as const };
}

test("sslmode means what it does to psql, for the journal and the queue", async ({ create, skip, onTestFinished }) => {
  needs(skip, "openssl", OPENSSL);
  const { folder, options } = serversFolder(onTestFinished);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt -subj /CN=db";
  execFileSync(OPENSSL, request.split(" "), options);
  writeFileSync(join(folder, "hba"), "hostssl all all 127.0.0.1/32 scram-sha-256\n");
  const paths = Object.entries({ ssl_cert_file: "crt", ssl_key_file: "key", hba_file: "hba" });
  const cluster = startCluster("ssl = on", ...paths.map(([key, name]) => `${key} = '${folder}/${name}'`));
  onTestFinished(cluster[Symbol.dispose]);
  const url = cluster.createDatabase();
  const project = fleetPlan(create, checklist("a"), { files: {}, url: `${url}?sslmode=require` });

  await project.machine("w1", { AUTOLOOP_DATABASE_URL: `${url}?sslmode=verify-ca&sslrootcert=${folder}/crt` }).work();
  expect(await project.plan()).toMatchObject({ code: 0, stderr: expect.not.stringContaining("WARNING") });
  for (const [query, words] of [
    ["", /no encryption.*add \?sslmode/],
    ["?sslmode=verify-full", /self-signed.*Add sslrootcert/],
    [`?sslmode=verify-full&sslrootcert=${folder}/crt`, /host name that its certificate has/],
  ] as const) {
    const { stderr } = await project.start(["loops"], { env: { AUTOLOOP_DATABASE_URL: url + query } }).done;
    expect(stderr).toMatch(words);
    expect(stderr).not.toContain(PASSWORD);
  }
});

test("behind a pooler that keeps no session, a plan outlasts a crash", async ({ create, skip, onTestFinished }) => {
  needs(skip, "pgbouncer", PGBOUNCER);
  const { folder, options } = serversFolder(onTestFinished);
  const cluster = startCluster("fsync = off", "search_path = public");
  onTestFinished(cluster[Symbol.dispose]);
  const url = cluster.createDatabase();
  writeFileSync(join(folder, "users"), `"autoloop" "${PASSWORD}"\n`);
  const settings = `[databases]\n* = host=127.0.0.1 port=${cluster.port}\n[pgbouncer]\nunix_socket_dir = ${folder}
auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_reset_query_always = 1\nserver_login_retry = 0\n`;
  writeFileSync(join(folder, "settings"), settings);
  const pooler = spawn(PGBOUNCER, ["--quiet", "settings"], options);
  onTestFinished(() => void pooler.kill("SIGKILL"));
  const pooled = `${url.replace(/@[^/]*/, "@")}?host=${folder}&port=6432`;
  await until(() => existsSync(join(folder, ".s.PGSQL.6432")));

  const project = fleetPlan(create, checklist("a"), { files: {}, url, work: `${when('[ -e "$LAB/go" ]')}; ${DO}` });
  const env = { AUTOLOOP_DATABASE_URL: pooled };
  await project.machine("w1", env).work();
  const plan = project.start(project.planArgs(), { env });
  await until(() => project.called().length > 0 || plan.child.exitCode !== null);
  cluster.restart("immediate");
  project.write({ "../go": "" });
  const result = await flat(plan.done);
  expect([result.code, project.called(), project.landed()], result.stderr).toEqual([0, ["a"], ["a"]]);
});
