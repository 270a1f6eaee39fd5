/** What the owner sees and controls. */

import { kindOfKey } from "../../api/hub/keys.js";
import { hubState } from "../../api/hub/state.js";
import { why } from "../../api/hub/why.js";
import { LONGEST, readIncoming } from "../../core/incoming.js";
import { iso } from "../../host/clock.js";
import { cancelJob, pauseRule, replayRule, resumeRule, runRule } from "../../hub/controls.js";
import { factsAfter, type HubFact, latestSeq } from "../../journal/facts.js";
import { revokeKey } from "../../journal/keys.js";
import type { Handle } from "../call.js";
import { frameStream } from "../event-stream.js";
import { checked, fieldsOf, Refusal, required, wholeOf } from "../exchange.js";

const FACTS_AT_ONCE = 200;
const LONGEST_REASON = 1_000;

export const state: Handle = ({ site, query }) =>
  hubState(site.journal, { before: wholeOf(query.get("before"), "before") });

const frameOf = ({ seq, at, type, data, ...about }: HubFact) =>
  `id: ${seq}\nevent: fact\ndata: ${JSON.stringify({ version: 1, seq, at: iso(at), type, changes: [{ ...about, data }] })}\n\n`;

/** The journal is the buffer for a slow reader. */
export const stream: Handle = async (call) => {
  const { site, request, query } = call;
  const lastSeen = wholeOf(request.headers["last-event-id"]?.toString(), "Last-Event-ID");
  let seq = lastSeen ?? wholeOf(query.get("after"), "after") ?? (await latestSeq(site.journal.database));
  return frameStream(call, async () => {
    const facts = await factsAfter(site.journal.database, seq, FACTS_AT_ONCE);
    seq = facts.at(-1)?.seq ?? seq;
    if (facts.length === FACTS_AT_ONCE) site.held.nudge();
    return facts.map(frameOf).join("");
  });
};

export const explainJob: Handle = ({ site, params: [number] }) => why(site.journal, Number(number));

export const cancel: Handle = async ({ site, params: [number], body }) => {
  fieldsOf(body, {});
  const { changed, state } = await cancelJob(site.journal.database, Number(number));
  if (changed || state === "cancelled") return { ok: true };
  throw new Refusal(409, `Round ${number} has ended already.`);
};

function timeOf(value: unknown, name: string): number | undefined {
  if (value === undefined) return undefined;
  const time =
    typeof value === "string" && /^\d{4}-\d\d-\d\d(T.+(Z|[+-]\d\d:\d\d))?$/.test(value) ? Date.parse(value) : value;
  if (typeof time === "number" && !Number.isNaN(new Date(time).getTime())) return time;
  throw new Refusal(400, `"${name}" must be a time such as 2027-01-31T09:00:00Z, or Unix milliseconds.`);
}

export const pause: Handle = ({ site: { hub, journal }, params: [name = ""], body }) => {
  const { reason, until } = fieldsOf(body, { reason: LONGEST_REASON, until: "any" });
  return pauseRule(journal.database, hub.rules, name, { reason, until: timeOf(until, "until") });
};

export const resume: Handle = ({ site: { hub, journal }, params: [name = ""], body }) => {
  fieldsOf(body, {});
  return resumeRule(journal.database, hub.rules, name);
};

export const run: Handle = ({ site: { hub, journal }, params: [name = ""], body }) => {
  const how = fieldsOf(body, { subject: LONGEST.subject, reason: LONGEST.detail });
  checked(() => readIncoming({ id: "manual", type: "run.manual", subject: how.subject }));
  return runRule(journal.database, hub.rules, name, how);
};

export const replay: Handle = ({ site: { hub, journal }, params: [name = ""], body }) => {
  const since = timeOf(fieldsOf(body, { since: "any" }).since, "since");
  return replayRule(journal.database, hub.rules, name, required(since, "since"));
};

export const deleteKey: Handle = async ({ site, params: [kind = "", name = ""] }) => ({
  ok: true,
  changed: await revokeKey(site.journal.database, kindOfKey(kind), name),
});
