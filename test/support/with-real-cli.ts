// A program of its own, so that the scripted model and the agent can share a private network.
// It runs some commands with one real CLI on PATH, and prints their results and the model's requests.
import { execFile, execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { modelFor, setUpRealCli } from "./real-clis.ts";

const { name, replies, commands } = JSON.parse(process.argv[2]);
// Conversations that run side by side cannot share a list: each runs `work` once, then ends.
const eachOnce = ({ body }) =>
  /"(tool_result|\w+_call_output)"/.test(body) ? { text: "Done." } : { shell: replies.work };

/** The pids of the agents' processes, by role and iteration, as in "builder 2". Linux only. */
function agentsAlive(): Record<string, number[]> {
  const alive = {};
  for (const pid of process.platform === "linux" ? readdirSync("/proc").filter(Number) : []) {
    try {
      const variables = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
      const { HOME, AUTOLOOP_ROLE, AUTOLOOP_ITERATION } = Object.fromEntries(variables.map((pair) => pair.split("=")));
      const key = `${AUTOLOOP_ROLE} ${AUTOLOOP_ITERATION}`;
      if (HOME === process.env.HOME && AUTOLOOP_ROLE) alive[key] = [...(alive[key] ?? []), Number(pid)];
    } catch {
      // It has gone.
    }
  }
  return alive;
}

/** At each request, and at the end. */
const alive = [];
const inOrder = Array.isArray(replies) && replies.flatMap((reply) => Array(reply.times ?? 1).fill(reply));
const model = await modelFor(name, (request) => {
  alive.push(agentsAlive());
  if (!inOrder) return eachOnce(request);
  const { meanwhile, awaits, ...reply } = inOrder[alive.length - 1] ?? inOrder.at(-1);
  // The model answers once that process is there, however long a busy machine takes to start it.
  for (let tries = 0; awaits && !agentsAlive()[awaits] && tries < 200; tries++) execFileSync("sleep", ["0.1"]);
  // A command of the user's, which is done before the model answers.
  if (meanwhile) execFileSync(meanwhile[0], meanwhile.slice(1), { env });
  return reply;
});
const cli = setUpRealCli(name, process.env.HOME, model.url);
const env = { ...cli.env, PATH: `${cli.bin}:${process.env.PATH}` };

const results = [];
for (const [program, ...args] of commands) {
  const { promise, resolve } = Promise.withResolvers();
  execFile(program, args, { env }, (error, stdout, stderr) => {
    console.error(stderr);
    resolve({ code: error?.code ?? 0, ...JSON.parse(stdout) });
  });
  results.push(await promise);
}
const requests = model.requests.filter(({ tools }) => tools.length > 0).map(({ body }) => JSON.stringify(body));
console.log(JSON.stringify({ results, requests, alive: [...alive, agentsAlive()] }));
await model.close();
