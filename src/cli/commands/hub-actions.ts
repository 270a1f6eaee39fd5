import type { Acted } from "../../api/hub/acting.js";
import { askForTask, resolve, type Settled, tell } from "../../api/hub/cards.js";
import { stopRound as cancelRound, pauseRule, replayRule, resumeRule, runRule } from "../../api/hub/controls.js";
import { sendEvent } from "../../api/hub/events.js";
import { plural } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { shellQuote } from "../../host/shell.js";
import { readText } from "../inputs.js";
import { wholeNumber } from "../numbers.js";
import { report, showWarnings } from "../output.js";
import { NO_HUB, timeWords } from "../screens/hub.js";
import type { Flags, Handler } from "../table.js";

/** `waits` says whether anything is left for a hub to do. */
const told = (result: Acted<object>, flags: Flags, text: string, waits: unknown = false) =>
  report(result, flags, (_, paint) => [
    paint("plain", text),
    ...(waits && !result.hubRunning ? [paint("yellow", NO_HUB)] : []),
  ]);

const quoted = (names: string[]) => names.map((name) => `"${name}"`).join(", ");

const REFUSALS = {
  untrusted: "its source takes only the senders in its `trusted` list",
  fused: "the hop fuse stopped it",
};

export const sendCommand: Handler = async ([type = "", ...text], flags) => {
  if (text.length > 0) {
    const next = `To send the hub an event, use: autoloop emit ${shellQuote(type)} --summary "text"`;
    throw badInput("outside_round", "`emit EVENT TEXT` is for an agent, and no round is open here.", next);
  }
  const { id, subject, summary, detail, link, source, key, "dry-run": dryRun } = flags;
  const sent = await sendEvent({ type, id, subject, summary, detail, link }, { ...showWarnings, source, key, dryRun });
  const { event, duplicate, routed, paused, refused } = sent;
  const what = dryRun ? `Nothing was sent. ${type}` : `Event ${event}, ${type},`;
  const sentences = [
    duplicate && `The id ${sent.id} was sent before, so nothing new happens.`,
    routed.length > 0 && `${what} ${dryRun ? "would go" : "went"} to ${quoted(routed)}.`,
    paused.length > 0 && `${what} ${dryRun ? "would be" : "was"} skipped by ${quoted(paused)}, on pause.`,
    refused && `${what} starts nothing: ${REFUSALS[refused]}.`,
    !refused &&
      routed.length + paused.length === 0 &&
      `${what} matches no rule for the source ${sent.source}. \`autoloop rules\` lists them.`,
  ];
  return told(sent, flags, sentences.filter(Boolean).join("\n"), !dryRun && !duplicate && routed.length > 0);
};

export function reportSettled(result: Settled, flags: Flags): undefined {
  const { id, kind, state, choice, options, answer, by, rule, result: ending } = result.card;
  const chosen = kind === "ask" && (options[choice ?? -1] ?? answer);
  if (!result.changed) {
    const how = chosen ? `answered${by ? ` by ${by}` : ""}: ${chosen}` : `closed${ending ? `: ${ending}` : "."}`;
    return told(result, flags, `Nothing changed. Card ${id} was already ${how}`);
  }
  if (!chosen) return told(result, flags, `Card ${id} is closed.`);
  const goesOn = state === "decided";
  return told(result, flags, `Card ${id}: ${chosen}${goesOn ? `\nThat goes to "${rule}".` : ""}`, goesOn);
}

export const resolveCommand: Handler = async ([card = "", ...words], flags) =>
  reportSettled(await resolve(wholeNumber(card, "CARD"), words.join(" ")), flags);

export async function stopRound(number: number, flags: Flags) {
  if (flags.message !== undefined) throw badInput("bad_usage", "A round of the hub keeps no reason.", "Leave it out.");
  const round = await cancelRound(number);
  const words = !round.stopped
    ? "had already ended"
    : round.state === "claimed" || round.outcome === "waiting"
      ? "will not go on"
      : round.state === "cancelled"
        ? "is cancelled, and any work that it did is kept"
        : "finished first";
  return told(round, flags, `Round ${number} ${words}.`);
}

const piped = async () => (process.stdin.isTTY ? "" : readText(["-"]));

function reportCard(raised: Acted<{ card: number; duplicate: boolean }>, flags: Flags) {
  const { card, duplicate } = raised;
  return told(
    raised,
    flags,
    duplicate ? `Card ${card} has that key already, so nothing was sent.` : `That is card ${card}.`,
    !duplicate,
  );
}

export const tellCommand: Handler = async ([key = ""], flags) =>
  reportCard(await tell(key, flags.text ?? (await piped()), { ...showWarnings, task: flags.task }), flags);

export const askForTaskCommand: Handler = async (words, flags) => {
  const next = `Use: echo '{"title": "Publish?", "text": "It is ready.", "options": ["Yes", "No"]}' | autoloop ask --task NAME`;
  if (flags.task === undefined || words.length > 0)
    throw badInput("outside_round", "`ask QUESTION` is for an agent, and no round is open here.", next);
  const text = await piped();
  const question = orElse(null, () => JSON.parse(text));
  if (!(question instanceof Object))
    throw badInput("bad_question", "The question on stdin must be a JSON object.", next);
  return reportCard(await askForTask(flags.task, question, showWarnings), flags);
};

export const runRuleCommand: Handler = async (words, flags) => {
  const started = await runRule(words.join(" "), {
    ...showWarnings,
    subject: flags.subject,
    reason: flags.message,
  });
  return told(
    started,
    flags,
    `Round ${started.run} of "${started.rule}" is queued. To follow it: autoloop why ${started.run}`,
    true,
  );
};

export const pauseCommand: Handler = async (words, flags) => {
  const result = await pauseRule(words.join(" "), { ...showWarnings, reason: flags.message, until: flags.until });
  const { rule, changed, paused } = result;
  const until = paused.until ? timeWords(paused.until) : `\`autoloop rules resume ${shellQuote(rule)}\``;
  return told(
    result,
    flags,
    `"${rule}" ${changed ? "is" : "was already"} paused until ${until}. A round at work goes on.`,
  );
};

export const resumeRuleCommand: Handler = async (words, flags) => {
  const result = await resumeRule(words.join(" "), showWarnings);
  const replay = `To take up the events that it skipped: autoloop replay ${shellQuote(result.rule)} --since 7d`;
  return told(
    result,
    flags,
    `"${result.rule}" ${result.changed ? `is running again. ${replay}` : "was not paused."}`,
    result.changed,
  );
};

export const replayCommand: Handler = async (words, flags) => {
  if (flags.since === undefined)
    throw badInput("bad_usage", "`replay` needs --since.", "Say from when, as in: --since 2h");
  const result = await replayRule(words.join(" "), flags.since, showWarnings);
  const { rule, events, runs, changed } = result;
  const took = `takes up ${plural(events.length, "skipped event")}, in ${plural(runs.length, "round")}`;
  return told(result, flags, `"${rule}" ${changed ? took : "has no skipped event since then"}.`, changed);
};
