/** The webhook adapters. A user's `plugins/<name>/source.ts` comes before a row of the same name. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { readIncoming } from "../../core/incoming.js";
import type { Incoming } from "../job.js";
import { github } from "./github.js";
import { gitlab } from "./gitlab.js";
import { Malformed, type WebhookAdapter } from "./webhook.js";

const ADAPTERS: Record<string, WebhookAdapter> = { github, gitlab };

export const ADAPTER_NAMES = Object.keys(ADAPTERS);

/** The variable that holds what a source's webhooks are signed with. */
export const secretVariableOf = (source: string) =>
  `AGENT_AUTOLOOP_SECRET_${source.toUpperCase().replaceAll("-", "_")}`;

export async function webhookAdapter(folder: string, name: string): Promise<WebhookAdapter> {
  const file = join(folder, "plugins", name, "source.ts");
  if (!existsSync(file)) {
    const adapter = Object.hasOwn(ADAPTERS, name) && ADAPTERS[name];
    if (adapter) return adapter;
    throw new Error(`No adapter is named ${name}. Use ${ADAPTER_NAMES.join(" or ")}, or write ${file}.`);
  }
  const { default: read } = await import(pathToFileURL(file).href);
  if (typeof read !== "function") throw new Error(`${file} must export a function as its default.`);
  return async (delivery) => {
    const events = await read(delivery);
    try {
      if (!Array.isArray(events)) throw new Error("It must return a list of events.");
      return events.map(readPluginEvent);
    } catch (error) {
      throw new Malformed(`The adapter ${name} gave something that is no event. ${(error as Error).message}`);
    }
  };
}

/** Unlike a sender, an adapter may say who is behind an event, and add fields. */
function readPluginEvent({ sender, fields, ...event }: Incoming): Incoming {
  if (sender && (typeof sender.name !== "string" || typeof sender.isTrusted !== "boolean")) {
    throw new Error('"sender" must be { name, isTrusted }.');
  }
  if (
    fields &&
    (typeof fields !== "object" ||
      Object.values(fields)
        .flat()
        .some((value) => typeof value !== "string"))
  ) {
    throw new Error('Each of "fields" must be a string or a list of them.');
  }
  return { ...readIncoming(event), ...(sender && { sender }), ...(fields && { fields }) };
}
