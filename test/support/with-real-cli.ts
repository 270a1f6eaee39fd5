// A program of its own, so that the scripted model and the agent can share a private network.
// It runs some commands with one real CLI on PATH, and prints their results and the model's requests.
import { execFile } from "node:child_process";
import { setUpRealCli } from "./real-clis.ts";
import { startScriptedModel } from "./scripted-model.ts";

const { name, replies, commands } = JSON.parse(process.argv[2]);
// Conversations that run side by side cannot share a list: each runs `work` once, then ends.
const eachOnce = ({ body }) =>
  /"(tool_result|\w+_call_output)"/.test(body) ? { text: "Done." } : { shell: replies.work };
const model = await startScriptedModel(Array.isArray(replies) ? replies : eachOnce);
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
console.log(JSON.stringify({ results, requests }));
await model.close();
