/** The terminal: a transcript that scrolls, and under it what is happening, an editor or a choice, and a status bar. */
import {
  type Component,
  Container,
  Editor,
  matchesKey,
  ProcessTerminal,
  type SelectItem,
  SelectList,
  TuiMainScreen,
} from "@earendil-works/pi-tui";
import { block, type Draw, fitted, hanging, plain } from "./blocks.js";
import { EDITOR, ink } from "./theme.js";

/** Drawn afresh at every frame. */
const live = (draw: Draw): Component => ({
  render: (width) => draw(width).map((line) => fitted(line, width)),
  invalidate() {},
});

export class Screen {
  readonly tui = new TuiMainScreen(new ProcessTerminal());
  readonly editor = new Editor(this.tui, EDITOR, { paddingX: 2, autocompleteMaxVisible: 12 });
  readonly #transcript = new Container();
  readonly #input = new Container();
  #isChoosing = false;
  /** pi-tui draws when asked, even before it has the terminal. */
  #isOpen = false;

  constructor(above: Draw, below: Draw) {
    for (const part of [this.#transcript, live(above), this.#input, live(below)]) this.tui.addChild(part);
    this.#focus(this.editor);
    this.tui.setSuspendSignalHandler(() => this.suspend());
  }

  get isChoosing(): boolean {
    return this.#isChoosing;
  }

  open(): void {
    this.#isOpen = true;
    this.tui.start();
  }

  refresh(): void {
    if (this.#isOpen) this.tui.requestRender();
  }

  /** Returns what to call when `draw` would give something new. */
  add(draw: Draw): () => void {
    const part = block(draw);
    this.#transcript.addChild(part);
    this.refresh();
    return () => {
      part.invalidate();
      this.refresh();
    };
  }

  say(text: string, tone: "muted" | "note" | "bad" = "muted"): void {
    this.add((width) => ["", ...hanging("  ", ink[tone](plain(text)), width)]);
  }

  clear(): void {
    this.#transcript.clear();
    this.tui.requestRender(true);
  }

  redraw(): void {
    this.tui.invalidate();
    this.refresh();
  }

  /** Takes the editor's place. Null after `signal`. An item's number picks it, unless it is part of a message. */
  async choose(heading: Draw, items: SelectItem[], signal: AbortSignal, first = 0): Promise<string | null> {
    if (signal.aborted) return null;
    const numbered = items.map(({ value, label, description = "" }, at) => ({
      ...{ value, label: `${at + 1}. ${plain(label)}`, description: plain(description) },
    }));
    const list = new SelectList(numbered, 9, EDITOR.selectList, {
      minPrimaryColumnWidth: 8,
      maxPrimaryColumnWidth: 64,
    });
    const { promise, resolve } = Promise.withResolvers<string | null>();
    const cancel = () => resolve(null);
    list.setSelectedIndex(first);
    list.onSelect = ({ value }) => resolve(value);
    signal.addEventListener("abort", cancel);
    this.#isChoosing = true;
    // An Enter or a digit that belongs to a message, such as "no, not that", must not answer a question.
    let hasMoved = false;
    const isWriting = () => this.editor.getText() !== "" && !hasMoved;
    this.#focus({
      ...live((width) => {
        const rule = ink.accent("─".repeat(width));
        const hint = ink.muted("  Enter sends this message. To answer above, press Up or Down first.");
        const draft = isWriting() ? [...this.editor.render(width), hint] : [rule];
        return [rule, ...heading(width), "", ...list.render(width), ...draft];
      }),
      handleInput: (data) => {
        const item = /^[1-9]$/.test(data) && items[Number(data) - 1];
        const moves = matchesKey(data, "up") || matchesKey(data, "down");
        const isAnswer = moves || (!isWriting() && (item || matchesKey(data, "enter")));
        hasMoved = Boolean(isAnswer);
        if (!isAnswer) this.editor.handleInput(data);
        else if (item) resolve(item.value);
        else list.handleInput(data);
      },
    });
    return promise.finally(() => {
      signal.removeEventListener("abort", cancel);
      this.#isChoosing = false;
      this.#focus(this.editor);
    });
  }

  /** Gives the terminal to another program meanwhile. */
  lend<T>(use: () => T): T {
    this.tui.stop();
    try {
      return use();
    } finally {
      this.tui.start();
      this.tui.requestRender(true);
    }
  }

  suspend(): void {
    this.lend(() => process.kill(0, "SIGTSTP"));
  }

  /** The transcript stays in the terminal. */
  async close(): Promise<void> {
    this.tui.clear();
    this.tui.addChild(this.#transcript);
    this.tui.renderNow();
    await this.tui.terminal.drainInput(200, 20);
    this.tui.stop();
  }

  #focus(part: Component): void {
    this.#input.clear();
    this.#input.addChild(part);
    this.tui.setFocus(part);
    this.refresh();
  }
}
