import { answerHubCard } from "../../api/hub/cards.js";
import { sendEvent } from "../../api/hub/events.js";
import { roundAfter, starterRule, TRY_EVENT, tryAgent } from "../../api/hub/try.js";
import { badInput } from "../../host/errors.js";
import { askCard } from "../asking.js";
import { EXIT_CODES } from "../exit.js";
import { inForeground } from "../foreground.js";
import { optionsOf } from "../inputs.js";
import { painterFor, report, screenFor, write } from "../output.js";
import { answerLine, roundTable } from "../screens/hub.js";
import { cardLines } from "../screens/words.js";
import type { Flags, Handler } from "../table.js";

const INTRO = "Your agent will ask you a question and exit. Nothing runs while it waits, and your answer wakes it.";
const NO_QUESTION = "The agent asked nothing. `autoloop doctor` checks how it is set up.";

export const tryCommand: Handler = async (_, flags) => {
  const screen = screenFor(flags);
  const say = (text: string) => write(screen, `${painterFor(screen)("plain", text)}\n`);
  const { agent, agentArgs, model, sandbox } = optionsOf(flags);
  const rule = (agent ?? agentArgs ?? model ?? sandbox) === undefined ? await starterRule() : null;
  say(`${INTRO}\n`);
  if (rule) return throughHub(rule, flags, say);
  let hasAsked = false;
  const code = await inForeground(flags, async (watch) => {
    const summary = await tryAgent({ agent, agentArgs, model, sandbox, ...watch });
    hasAsked = summary.questions.length > 0;
    return summary;
  });
  if (code === 0)
    say(
      hasAsked ? "\nThat is all there is to it. Next, give the hub some work: autoloop rules init" : `\n${NO_QUESTION}`,
    );
  // To be left waiting for the answer is what the trial is for.
  return hasAsked ? (code === EXIT_CODES.waiting ? 0 : code) : code || EXIT_CODES.stopped;
};

async function throughHub(rule: string, flags: Flags, say: (text: string) => void): Promise<number> {
  const { event, routed } = await sendEvent({ type: TRY_EVENT });
  if (event === null || !routed.includes(rule))
    throw badInput(
      "not_taken",
      `The rule "${rule}" did not take ${TRY_EVENT}.`,
      "`autoloop rules` shows whether it is paused.",
    );
  say(`The hub has given it to "${rule}".`);
  const first = await roundAfter(rule, { event });
  const [card] = first.cards;
  const screen = screenFor(flags);
  const reply = card && process.stdin.isTTY && screen.isTTY && (await askCard(card, screen));
  if (reply) await answerHubCard(card.id, reply);
  const last = reply ? await roundAfter(rule, { card: card.id }) : first;
  report(last, flags, (round, paint) => [
    ...roundTable(reply ? [first, round] : [round], paint),
    ...round.cards.flatMap((open) => ["", ...cardLines(open, paint), answerLine(open, paint)]),
  ]);
  if (last.error !== null) return EXIT_CODES.failed;
  if (!card) say(NO_QUESTION);
  return card ? 0 : EXIT_CODES.stopped;
}
