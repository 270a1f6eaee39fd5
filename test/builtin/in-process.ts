/** The agent in the test's own process, for what would take too many runs of the command. */
import type { AgentEvent, AgentOptions } from "../../src/builtin/agent.js";
import { openAgent } from "../../src/builtin/agent.js";
import { test as base, type ModelSetup, type Script } from "./support.js";

export const read = (path: string) => ({ name: "read", input: { path } });
export const write = (path: string, content = "") => ({ name: "write", input: { path, content } });

async function open(scripted, script: Script, setup: ModelSetup & { options?: Partial<AgentOptions> }) {
  const project = await scripted(script, { git: "none", ...setup });
  const events: AgentEvent[] = [];
  // These tests run no command.
  const agent = await openAgent({
    dir: project.dir,
    env: project.env,
    supervisor: null,
    onEvent: (event) => events.push(event),
    ...setup.options,
  });
  const ofType = (type: AgentEvent["type"]) => events.filter((event) => event.type === type);
  return { project, agent, events, ofType, requests: project.model.requests };
}

export const test = base.extend<{
  opened: (script: Script, setup?: Parameters<typeof open>[2]) => ReturnType<typeof open>;
}>({
  opened: async ({ scripted }, use) => {
    await using agents = new AsyncDisposableStack();
    await use(async (script, setup = {}) => {
      const lab = await open(scripted, script, setup);
      agents.use(lab.agent);
      return lab;
    });
  },
}).concurrent;
