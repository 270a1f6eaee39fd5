import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { setFlagsFromString } from "node:v8";
import { type Listening, up } from "../../api/hub/up.js";
import { oneLine, plural } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { serve } from "../../http/server.js";
import type { Card } from "../../hub/card.js";
import { nextFiring } from "../../hub/cron.js";
import { BrokenRules } from "../../hub/rules/file.js";
import { stopRequest } from "../exit.js";
import { portOf } from "../numbers.js";
import { asText, type Paint, painterFor, printJson, screenFor, write } from "../output.js";
import { answerLine, triggerWords } from "../screens/hub.js";
import { cardLines, clockTime, columns } from "../screens/words.js";
import type { Handler } from "../table.js";

/** In one second. Polls that are held open are no load. */
const LOAD = { replies: 500, microseconds: 800_000 };
const EACH_REPLY = "http.server.response.finish";
const UNDER_LOAD = [
  "--semi-space-growth-factor=16 --sparkplug --maglev --turbofan --invocation-count-for-turbofan=3000",
  // Sooner than V8 would, since much of the code runs only once for a whole batch of events.
  "--invocation-count-for-maglev=100 --minimum-invocations-after-ic-update=100 --no-baseline-batch-compilation",
];

export const upCommand: Handler = async (_, flags) => {
  const port = portOf(flags.port);
  const screen = screenFor(flags);
  const paint = painterFor(screen);
  const show = (lines: string[]) => write(screen, lines.map((line) => `${line}\n`).join(""));
  const tell = ([first, ...rest]: string[]) =>
    first && show([`${paint("dim", clockTime(Date.now()))}  ${first}`, ...rest.map((line) => " ".repeat(10) + line)]);
  // What is said while starting waits, so that the URL comes first.
  let early: string[] | null = [];
  const log = (text: string) => void (early ? early.push(text) : tell(paint("plain", text).split("\n")));

  const { signal } = stopRequest(() =>
    log("Stopping. A round at work goes back in the queue, and goes on at the next `autoloop up`."),
  );
  await up({
    log,
    signal,
    serve: (running) => serve({ ...running, port }),
    onCard: (card) => tell(newsOf(card, paint)),
    onListening(listening) {
      const { rules, ...where } = listening;
      if (flags.json) printJson({ ...where, pid: process.pid, rules: rules.rules.map(({ name }) => name) });
      show(openingLines(listening, paint));
      speedUpUnderLoad();
      const waiting = early ?? [];
      early = null;
      for (const text of waiting) log(text);
    },
  }).catch((error) => {
    if (!(error instanceof BrokenRules)) throw error;
    // One fault a line, as `check` lists them.
    write(process.stderr, `${asText(error.message)}\n`);
    throw badInput(error.code, "The hub cannot start without sound rules.", error.next);
  });
  return 0;
};

/** main.ts has kept V8's young heap small and its compilers off, and only real load is worth their memory. */
function speedUpUnderLoad(): void {
  let [last, replies] = [process.cpuUsage(), 0];
  const count = () => ++replies === LOAD.replies && setImmediate(speedUp);
  const watch = setInterval(() => {
    if (process.cpuUsage(last).user > LOAD.microseconds) speedUp();
    [last, replies] = [process.cpuUsage(), 0];
  }, 1_000).unref();
  subscribe(EACH_REPLY, count);
  function speedUp() {
    setFlagsFromString(UNDER_LOAD.join(" "));
    unsubscribe(EACH_REPLY, count);
    clearInterval(watch);
  }
}

const openingLines = ({ link, rulesFile, rules: { rules } }: Listening, paint: Paint) => [
  `The hub is listening: ${paint("bold", link)}`,
  paint("plain", `Watching ${rulesFile}, which has ${plural(rules.length, "rule")}.`),
  ...columns(
    rules.map(({ name, when, to }) => [name, to, triggerWords(when, nextFiring(when, Date.now()))]),
    "  ",
  ).map((line) => paint("plain", line)),
  paint("dim", "Ctrl+C stops it. In another terminal, `autoloop status` shows what needs you."),
  "",
];

function newsOf(card: Card, paint: Paint): string[] {
  const { id, state, fyi, options, choice, answer, by } = card;
  if (fyi) return cardLines({ ...card, text: oneLine(card.text, 200) }, paint);
  if (state === "open") return [...cardLines(card, paint), answerLine(card, paint)];
  if (!card.decidedAt) return [`Card ${id} is closed.`];
  const chosen = oneLine(options[choice ?? -1] ?? answer ?? "", 100);
  return state === "decided" ? [paint("plain", `Card ${id} was answered${by ? ` by ${by}` : ""}: ${chosen}`)] : [];
}
