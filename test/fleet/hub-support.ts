/** Machines that share a journal on PostgreSQL and a git remote. Each has a home, a clone and an agent of its own. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { replies } from "../hub/jobs-support.js";
import { rulesOf, up } from "../support/hub.js";
import { freshDatabase, psql } from "../support/postgres.js";
import { type Setup, until } from "../support/project.js";

/** Shell that notes its process, and waits until the test says `release`. */
export const WAITS = 'echo $$ > "$LAB/pid"; while [ ! -e "$LAB/go" ]; do sleep 0.05; done\n';
export const DONE = replies("Done.");

export function fleetOf(create, url = freshDatabase()) {
  let remote: string | undefined;

  function machine(setup: Setup = {}) {
    const env = { ...setup.env, AUTOLOOP_DATABASE_URL: url };
    const project = create({ as: "claude", builder: [DONE], ...setup, env, ...(remote && { files: {}, git: "none" }) });
    if (remote) project.git("clone", "--quiet", remote, ".");
    else {
      remote = join(project.lab, "remote.git");
      execFileSync("git", ["clone", "--quiet", "--bare", project.dir, remote], { env: project.env });
      project.git("remote", "add", "origin", remote);
    }
    return Object.assign(project, {
      /** Its rules name no worker unless they say so. */
      hub(rules: object[] = [{}], { top = {}, config = {} }: { top?: object; config?: object } = {}) {
        const agents = { agent: { name: "Agent", use: "claude" } };
        return up(project, { rules: rulesOf(project, rules, { agents, ...top }), config });
      },
      async worker(name: string, ...flags: string[]) {
        const worker = project.start(["worker", "--name", name, ...flags]);
        await until(() => worker.seen.stdout.includes("is ready") || worker.child.exitCode !== null);
        if (worker.child.exitCode !== null) throw new Error(worker.seen.stderr);
        return worker;
      },
      async send(type = "go", ...flags: string[]) {
        const { code, stderr } = await project.cli("emit", type, ...flags);
        if (code !== 0) throw new Error(stderr);
      },
      /** Resolves to the process of an agent that `WAITS`. */
      atWork: () => until(() => project.labFile("pid")?.trim()),
      release: () => writeFileSync(join(project.lab, "go"), ""),
    });
  }

  const rows = (query: string) => JSON.parse(psql(url, `select coalesce(json_agg(t), '[]') from (${query}) t`));
  const jobs = () => rows("select * from jobs order by id");
  /** Each look starts a process, so it looks less often than `until`. */
  const when = <T>(probe: () => T) =>
    until(async () => probe() || void (await new Promise((done) => setTimeout(done, 150))), String(probe));
  return {
    ...{ url, machine, rows, jobs, when },
    /** Resolves to all jobs, once so many have ended. */
    ended: (count: number) =>
      when(() => {
        const all = jobs();
        return all.filter((job) => job.finished_at).length >= count && all;
      }),
  };
}
