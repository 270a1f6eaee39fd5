/** A client for a real hub. It is `node:http`, since `fetch` will not send a Host of our choosing. */
import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { rulesOf, up } from "../support/hub.js";
import { receipt, until } from "../support/project.js";

export const KEYS = { owner: "owner-key", source: "source-key", channel: "channel-key", worker: "worker-key" };

export const FORM = { "content-type": "application/x-www-form-urlencoded" };

/** Asks what its event's `detail` says, if that is a question; keeps each context that it is given. */
export const ASKER = `
cp "$AGENT_AUTOLOOP_CONTEXT" "$LAB/context.$AGENT_AUTOLOOP_RUN"; say Done.
if grep -q '"type": "ask"' "$AGENT_AUTOLOOP_CONTEXT" && ! grep -q card.answered "$AGENT_AUTOLOOP_CONTEXT"; then cat "$PWD/receipt"; fi`;

export const QUESTION = { title: "Publish?", text: "It is ready.", options: ["Keep", "Publish"], recommend: 1 };

type Options = { key?: string; body?: object | string | Buffer; headers?: Record<string, string> };

/** Resolves as soon as the reply begins. */
export function open(url: string, line: string, { key, body, headers }: Options = {}) {
  const [method, path] = line.split(" ");
  const authorization = key && { authorization: `Bearer ${key}` };
  const request = httpRequest(url, { method, path, agent: false, headers: { ...authorization, ...headers } });
  request.end(typeof body === "object" && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
  return new Promise((resolve, reject) => {
    request.on("error", reject).on("response", (response) => {
      const reply = {
        status: response.statusCode,
        headers: response.headers,
        text: "",
        close: () => request.destroy(),
      };
      response.setEncoding("utf8").on("data", (text) => {
        reply.text += text;
      });
      resolve(Object.assign(reply, { ended: new Promise((ended) => response.on("close", ended)) }));
    });
  });
}

export async function call(url: string, line: string, options?: Options) {
  const reply = await open(url, line, options);
  await reply.ended;
  return {
    ...reply,
    json: reply.text && reply.headers["content-type"].includes("json") ? JSON.parse(reply.text) : null,
  };
}

/** A hub with a key of each kind, as a peer's config.json has them, and one rule for the types `ask` and `work`. */
export async function hubWithKeys(create, { ask = QUESTION, top = {}, config = {}, rules = [] } = {}) {
  const project = create({ builder: [ASKER], files: { receipt: receipt({ ask: [ask] }) }, git: "none" });
  const hub = await start(project, {
    rules: rulesOf(project, [{ when: { source: "local", types: ["ask", "work"] } }, ...rules], {
      channels: { pager: { name: "Pager", answerers: ["u1"], links: true } },
      ...top,
    }),
    config: {
      owner: KEYS.owner,
      source: { name: "local", key: KEYS.source },
      worker: { name: "here", key: KEYS.worker },
      channels: {},
      ...config,
    },
  });
  const channel = (await project.json("key", "new", "channel", "pager")).key;
  return { project, ...hub, keys: { ...KEYS, channel } };
}

export async function start(project, setup = {}) {
  const hub = await up(project, setup);
  const token = readFileSync(join(project.home, "token"), "utf8").trim();
  const send = (line: string, options?: Options) => call(hub.url, line, options);
  const state = async () => (await send("GET /v1/state", { key: token })).json;
  return {
    ...hub,
    token,
    send,
    state,
    stateWhen: (holds: (state) => unknown) =>
      until(async () => {
        const now = await state();
        return holds(now) && now;
      }, String(holds)),
  };
}

/** Makes the agent ask, and gives the open card. */
export async function asked(hub, id = "ask-1") {
  await hub.send("POST /v1/events", { key: KEYS.source, body: { id, type: "ask" } });
  return (await hub.stateWhen(({ cards }) => cards.length > 0)).cards[0];
}

export const contextOf = async (project, round: number) =>
  JSON.parse(
    await until(() => /}\s*$/.test(project.labFile(`context.${round}`) ?? "") && project.labFile(`context.${round}`)),
  );
