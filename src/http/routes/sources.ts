/** What sources send. */

import { eventStatus } from "../../api/hub/state.js";
import { oneLine } from "../../core/format.js";
import { readIncoming } from "../../core/incoming.js";
import { contextIn } from "../../engine/signals/outbox.js";
import { addCard, LONGEST_TELL_CHARS, TELL_KEY } from "../../hub/cards.js";
import { route } from "../../hub/ingest.js";
import type { Incoming } from "../../hub/job.js";
import { secretVariableOf, webhookAdapter } from "../../hub/sources/table.js";
import { Malformed } from "../../hub/sources/webhook.js";
import { jobOfRun } from "../../journal/cards.js";
import { firstIdOf } from "../../journal/keys.js";
import { atomically } from "../../journal/transaction.js";
import type { Call, Handle } from "../call.js";
import { checked, fieldsOf, jsonOf, Refusal, required } from "../exchange.js";
import { RATES } from "../limits.js";

/** What a job's agent posts is that job's, so that a chain of events cannot start afresh by going through HTTP. */
function ingest(site: Call["site"], { socket }: Call["request"], source: string, events: Incoming[]) {
  const caller = site.senderOf(socket);
  const round = caller.kind === "agent" && contextIn(caller.note);
  return round ? ingestFromRun(site, round.runId, source, events) : site.hub.ingest(source, events);
}

async function ingestFromRun({ hub, journal }: Call["site"], runId: string, source: string, events: Incoming[]) {
  const job = await jobOfRun(journal.database, runId);
  if (!job) return hub.ingest(source, events);
  const arrivals = events.map((event) => ({ source, event }));
  return atomically(journal.database, (database) =>
    route({ database, rules: hub.rules, now: Date.now() }, arrivals, job),
  ).finally(() => hub.poke());
}

export const postEvent: Handle = ({ site, request, key, body }) =>
  ingest(site, request, key.name, [checked(() => readIncoming(jsonOf(body)))]).then((replies) => replies[0]);

export const getEvent: Handle = async ({ site, key, params: [number] }) => {
  const status = await eventStatus(site.journal, key.name, Number(number));
  if (status) return status;
  throw new Refusal(404, `This source sent no event ${number}.`);
};

export const postWebhook: Handle = async ({ site, request, params: [source = ""], body }) => {
  const { hub, journal, config, env } = site;
  const name = hub.rules.sources[source]?.adapter;
  if (!name) throw new Refusal(404, 'No source of that name has an "adapter" in rules.json.');
  // The sender is told little, since it may be anyone; the owner, who has to put it right, is told why.
  const refusal = (status: number, message: string, cause = message) => {
    if (site.allows(`log ${source}`, RATES.log)) site.log(`Refused a webhook for ${source}. ${oneLine(cause, 300)}`);
    return new Refusal(status, message);
  };
  const variable = secretVariableOf(source);
  const secret = env[variable] || config.secrets[variable];
  if (!secret?.trim()) throw refusal(401, `The source has no secret. Set ${variable} in secrets.env, and restart.`);
  const adapter = await webhookAdapter(config.folder, name).catch((error) => {
    throw refusal(500, "The source's adapter cannot be loaded. The hub's log says why.", error.message);
  });
  const events = await Promise.try(adapter, { headers: request.headers, body, secret }).catch((error) => {
    if (error instanceof Malformed) throw refusal(400, error.message);
    throw refusal(401, "The signature was not accepted.", error instanceof Error ? error.message : String(error));
  });
  if (!site.allows(`webhook ${source}`, RATES.source)) throw new Refusal(429, "This source is sending too fast.");
  const named = events.map(async ({ bodyHash, ...event }) =>
    bodyHash ? { ...event, id: await firstIdOf(journal.database, source, bodyHash, event.id) } : event,
  );
  return { events: await ingest(site, request, source, await Promise.all(named)) };
};

export const tell: Handle = async ({ site: { hub, journal, env }, key: sender, body }) => {
  const { task, key, text, ask } = fieldsOf(body, { task: 200, key: 64, text: LONGEST_TELL_CHARS, ask: "any" });
  if (sender.kind === "source" && (task ?? ask) !== undefined) {
    throw new Refusal(400, 'A source sends "key" and "text". "task" and "ask" are for the key of a worker.');
  }
  if (ask !== undefined) {
    if ((key ?? text) !== undefined) throw new Refusal(400, 'Send "ask", or else "key" and "text".');
    const { askForTask } = await import("../../api/hub/cards.js");
    const { card, duplicate } = await askForTask(required(task, "task"), Object(ask), { env, cwd: journal.home });
    return { card, duplicate };
  }
  const from = sender.kind === "source" ? { source: sender.name } : { task: required(task, "task") };
  if (!TELL_KEY.test(key ?? "")) throw new Refusal(400, `"key" is needed, and must match ${TELL_KEY.source}.`);
  return addCard(journal.database, hub.rules, {
    ...from,
    key: required(key, "key"),
    text: required(text?.trim(), "text"),
  });
};
