/**
 * `fetch` on node:http, for the providers' clients. Node's own gives up on a slow local model after five minutes
 * whatever the timeout, ignores proxy variables, and compiles a parser that costs a short task much of its time.
 */
import type { Agent, IncomingMessage } from "node:http";

export type Connections = Disposable & { fetch: typeof fetch };

export function openConnections(env: NodeJS.ProcessEnv): Connections {
  const agents = new Map<boolean, Agent>();
  const proxyEnv = {
    ...env,
    no_proxy: [env.no_proxy ?? env.NO_PROXY, "localhost,127.0.0.1,[::1]"].filter(Boolean).join(","),
  };

  const send = (url: URL, { method, headers, body, signal }: RequestInit) =>
    new Promise<IncomingMessage>((resolve, reject) => {
      const isSecure = url.protocol === "https:";
      const client = isSecure ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
      const agent = agents.get(isSecure) ?? new client.Agent({ keepAlive: true, timeout: 4_000, proxyEnv });
      agents.set(isSecure, agent);
      const options = { method, headers: Object.fromEntries(new Headers(headers)), agent, signal: signal ?? undefined };
      client.request(url, options, resolve).on("error", reject).end(body);
    });

  return {
    async fetch(input, init = {}) {
      const response = await send(new URL(String(input)), init);
      const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
      // Redirects are not followed: they would take the key to an address that nobody chose.
      return new Response(response, { status: response.statusCode, headers });
    },
    [Symbol.dispose]() {
      for (const agent of agents.values()) agent.destroy();
    },
  };
}
