/** Calls the built-in agent's tools in this process, on a scratch project. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { join } from "node:path";
import { openTools } from "../../src/builtin/tools/table.js";
import { Supervisor, unconfined } from "../../src/host/supervisor.js";
import { test as base, type Setup } from "../support/project.js";

async function open(project, overrides: object, cleanUp: AsyncDisposableStack) {
  const supervisor = new Supervisor(randomBytes(6).toString("hex"));
  cleanUp.defer(() => supervisor.close());
  const [interrupt, warnings] = [new AbortController(), [] as string[]];
  const context = {
    dir: project.dir,
    roots: { read: [project.dir], write: [project.dir] },
    env: project.env,
    spillDir: join(project.home, "spill"),
    supervisor,
    confine: unconfined,
    signal: interrupt.signal,
    todos: [],
    seen: new Map(),
    delegate: null,
    notify: async () => {},
    ...overrides,
  };
  const toolbox = cleanUp.use(await openTools({ ...context, warn: (message) => warnings.push(message) }));
  const tool = (name: string) => toolbox.tools.find((each) => each.name === name);
  const result = async (name: string, input: unknown) => tool(name).run(tool(name).parse(input), context);
  /** The text that the model would read. */
  const call = (name: string, input: unknown) =>
    result(name, input).then(
      ({ text }) => text,
      (error) => `Error: ${error.message}`,
    );
  const effect = (name: string, input: unknown) => tool(name).effect(tool(name).parse(input));
  return { ...project, toolbox, context, warnings, interrupt, result, call, effect };
}

export const test = base.extend<{
  toolsOn: (project, context?: object) => ReturnType<typeof open>;
  tools: (files?: Setup["files"], setup?: Setup & { context?: object }) => ReturnType<typeof open>;
  serve: (listener: RequestListener) => Promise<{ url: string; host: string; paths: string[] }>;
}>({
  toolsOn: async ({ create: _endsLater }, use) => {
    await using cleanUp = new AsyncDisposableStack();
    await use((project, context = {}) => open(project, context, cleanUp));
  },
  tools: ({ create, toolsOn }, use) =>
    use((files = {}, { context, ...setup } = {}) => toolsOn(create({ files, git: "none", ...setup }), context)),
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  serve: async ({}, use) => {
    using cleanUp = new DisposableStack();
    await use(async (listener) => {
      const paths: string[] = [];
      const server = createServer(listener).on("request", ({ url }) => paths.push(url));
      cleanUp.defer(() => server.close().closeAllConnections());
      await once(server.listen(0, "127.0.0.1"), "listening");
      const host = `127.0.0.1:${server.address().port}`;
      return { url: `http://${host}`, host, paths };
    });
  },
}).concurrent;

/** The file that a cut result points to. */
export const restOf = (text: string) => /read or grep on (\S+) for/.exec(text)[1];
