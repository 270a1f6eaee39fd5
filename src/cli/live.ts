import type { LoopEvent } from "../api/options.js";
import { dollars, duration, oneLine } from "../core/format.js";
import { narrator, WAITS } from "./narrator.js";
import { asText, painterFor, write } from "./output.js";
import { dotted } from "./words.js";

const FRAME_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[2K";
/** With wrapping off, a line of wide characters cannot spill into a second row that would never be cleared. */
const unwrapped = (line: string) => `\x1b[?7l${line}\x1b[?7h`;

/** Shows a run: lines that stay and, on a terminal, one more that says what is happening now. */
export function liveView(stream: NodeJS.WriteStream) {
  const paint = painterFor(stream);
  const narrate = narrator(paint);
  const animated = stream.isTTY && process.env.TERM !== "dumb";
  const startedAt = Date.now();
  let now = { iteration: 0, costUsd: null as number | null, doing: () => "starting" };
  let role = "";

  function footer(): string {
    const spinner = SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length] ?? "";
    const elapsed = duration(Math.floor((Date.now() - startedAt) / 1000) * 1000);
    const facts = dotted([
      now.iteration > 0 && `round ${now.iteration}`,
      elapsed,
      now.costUsd !== null && dollars(now.costUsd),
    ]);
    const room = Math.max(10, (stream.columns || 80) - facts.length - 5);
    return unwrapped(`${paint("cyan", `${spinner} ${facts}`)}  ${oneLine(asText(now.doing()), room)}`);
  }
  const timer = animated ? setInterval(() => write(stream, CLEAR_LINE + footer()), FRAME_MS) : undefined;

  return {
    onEvent(event: LoopEvent): void {
      if (event.type === "round.started") role = event.role;
      if (event.type === "activity") {
        const doing = `${event.step === "agent" ? role : "check"}: ${event.text || "working"}`;
        now = { ...event, doing: () => doing };
      } else if (event.type === "wait.started") {
        const left = () => duration(Math.max(0, Math.ceil((event.until - Date.now()) / 1000) * 1000));
        now = { ...now, doing: () => `waiting ${left()} for ${WAITS[event.reason]}` };
      } else if (event.type === "warning") {
        write(process.stderr, `${animated ? CLEAR_LINE : ""}autoloop: ${asText(event.message)}\n`);
      }
      const lines = narrate(event);
      if (lines.length > 0) write(stream, `${animated ? CLEAR_LINE : ""}${lines.join("\n")}\n`);
    },
    close(): void {
      clearInterval(timer);
      if (animated) write(stream, CLEAR_LINE);
    },
  };
}
