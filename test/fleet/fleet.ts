/** A project with a remote, and machines that have a home and a clone each. They share a database and the scripted agent. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { planned } from "../support/plans.js";
import { freshDatabase, POSTGRES, psql } from "../support/postgres.js";
import { test as base, flat, needs, until } from "../support/project.js";

export const test = base.extend({
  postgres: [
    ({ skip }, use) => {
      needs(skip, "PostgreSQL", POSTGRES);
      return use(true);
    },
    { auto: true },
  ],
}).concurrent;

export function withRemote<Project>(project: Project) {
  const url = project.env.AUTOLOOP_DATABASE_URL;
  const remote = join(project.lab, "remote.git");
  project.git("clone", "--quiet", "--bare", ".", remote);
  project.git("remote", "add", "origin", remote);

  /** Its agents see `$MACHINE`. */
  function machine(name: string, moreEnv = {}) {
    const [home, dir] = ["home", "project"].map((folder) => join(project.lab, name, folder));
    mkdirSync(home, { recursive: true });
    project.git("clone", "--quiet", remote, dir);
    const env = { HOME: home, MACHINE: name, ...moreEnv };
    const start = (...args: string[]) => project.start(args, { cwd: dir, env });
    return {
      ...{ name, dir, start, home: join(home, ".autoloop") },
      cli: (...args: string[]) => flat(start(...args).done),
      git: (...args: string[]) => project.git("-C", dir, ...args),
      async work(...flags: string[]) {
        const worker = start("worker", "--name", name, ...flags);
        await until(() => worker.seen.stdout.includes("is ready") || worker.child.exitCode !== null);
        if (worker.child.exitCode !== null) throw new Error(worker.seen.stderr);
        return { ...this, ...worker };
      },
    };
  }
  return Object.assign(project, {
    remote,
    machine,
    worker: (name: string, ...flags: string[]) => machine(name).work(...flags),
    sql: (statement: string) => psql(url, statement),
    sharedRefs: () => project.git("-C", remote, "for-each-ref", "--format=%(refname)", "refs/autoloop"),
  });
}

export const fleetPlan = (create, plan: string | null, { env = {}, url = freshDatabase(), ...setup } = {}) =>
  withRemote(planned(create, plan, { ...setup, env: { AUTOLOOP_DATABASE_URL: url, ...env } }));
