import type { LoopEvent } from "../../api/drive/options.js";
import { painterFor, warn, write } from "../output.js";
import { board, FRAME_MS } from "./board.js";
import { familyNarrator } from "./family-narrator.js";

/** With wrapping off, a line of wide characters cannot spill into a row that would never be cleared. */
const unwrapped = (text: string) => `\x1b[?7l${text}\x1b[?7h`;

/** When it is `quiet`, no line stays. */
type Manner = { verbose?: boolean; plain?: boolean; quiet?: boolean };

/** Shows a run: lines that stay and, on a terminal, a board below them that is drawn again and again. */
export function liveView(stream: NodeJS.WriteStream, { verbose, plain, quiet }: Manner) {
  const paint = painterFor(stream);
  const narrate = familyNarrator(paint, Boolean(verbose));
  const now = board(paint);
  let drawn = 0;

  function erased(): string {
    const up = drawn > 1 ? `\x1b[${drawn - 1}A` : "";
    const text = drawn > 0 ? `\r${up}\x1b[J` : "";
    drawn = 0;
    return text;
  }
  function draw(): void {
    const lines = now.lines(stream.columns || 80, stream.rows || 24);
    write(stream, erased() + unwrapped(lines.join("\n")));
    drawn = lines.length;
  }
  const timer = stream.isTTY && process.env.TERM !== "dumb" && !plain ? setInterval(draw, FRAME_MS) : undefined;

  return {
    onEvent(event: LoopEvent): void {
      now.see(event);
      const lines = quiet ? [] : narrate(event);
      if (lines.length > 0) {
        write(stream, `${erased()}${lines.join("\n")}\n`);
        if (timer) draw();
      }
      if (event.type !== "warning") return;
      write(stream, erased());
      warn(event.message);
    },
    close(): void {
      clearInterval(timer);
      write(stream, erased());
    },
  };
}
