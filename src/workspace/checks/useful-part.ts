import { stripVTControlCharacters } from "node:util";

const FOREIGN_FRAME =
  /^node:internal\/\S+$|^(?:(?:# +)?at |❯ |(?:new |async )?[\w.<>]+ \().*(?:node_modules\/|\bnode:[a-z_]+[/:]|\(<anonymous>\))/;
const PASSING_TEST =
  /^(?:[✓✔√] |ok \d|ok +\t|\(pass\) |PASS(?:ED)? |--- PASS: |test .* \.\.\. ok$|\w+ \(\S+\) \.\.\. ok$|[^\s:]+::.* PASSED\b)/;
const TEST_STARTED = /^(?:# Subtest: |=== (?:RUN|PAUSE|CONT) )/;
const FAILURE =
  /^(?:not ok\b|[✖✕×✗●] |\(fail\) |FAIL|ERROR\b|--- FAIL|\d+\) |_{3,} |---- |E {3}|panic:|Traceback|error(?:\[\w+\])?:)/;
const ANY_ERROR = /error|fail|exception/i;
/** Where a runner that first lists its tests starts on the messages. */
const DETAILS = /^(?:✖ failing tests:|=+ (?:FAILURES|ERRORS) =|failures:$|⎯+ Failed |\d+ failing$|={70}$)/;
const SUMMARY =
  /^(?:[ℹ#] (?:tests|pass|fail) \d|Tests?(?: Files| Suites)?:? +\d|\d+ (?:pass|fail)|test result:|Ran \d+ test|=+ \d+ \w+)/;

const LINES_BEFORE_FAILURE = 15;
const LINES_AFTER_FAILURE = 40;
const MAX_LINE_CHARS = 500;
const cutMark = (lines: number) => `[… ${lines} lines cut]`;

/** What an agent needs from a failing check's output: the first failures with their messages, and the summary. */
export function usefulPart(output: string, maxChars: number): string {
  const lines = withoutNoise(stripVTControlCharacters(output).trimEnd().split(/\r*\n/));
  const whole = lines.join("\n");
  if (whole.length <= maxChars) return whole;
  const width = Math.min(MAX_LINE_CHARS, Math.ceil(maxChars / 4));
  const narrow = lines.map((line) => (line.length > width ? `${line.slice(0, width).toWellFormed()}[… cut]` : line));
  return excerpt(narrow, maxChars).slice(0, Math.max(0, maxChars));
}

function withoutNoise(lines: string[]): string[] {
  const kept: string[] = [];
  let run: string[] = [];
  let passes = 0;
  let inYaml = false;
  const endRun = () => {
    // A test that has started and not passed owns the output that follows.
    const started = run.splice(run.findLastIndex((line) => !TEST_STARTED.test(line.trim())) + 1);
    for (const line of [...(passes > 2 ? [`[… ${passes} passing]`] : run), ...started]) kept.push(line);
    [run, passes] = [[], 0];
  };
  for (const raw of lines) {
    const line = raw.slice(raw.lastIndexOf("\r") + 1); // what a progress bar left on the screen
    const text = line.trim().slice(0, MAX_LINE_CHARS);
    if (inYaml || (text === "---" && run.at(-1)?.trim().startsWith("ok "))) inYaml = text !== "...";
    else if (PASSING_TEST.test(text) || TEST_STARTED.test(text)) {
      run.push(line);
      if (!TEST_STARTED.test(text)) passes++;
    } else if (!FOREIGN_FRAME.test(text)) {
      endRun();
      kept.push(line);
    }
  }
  endRun();
  return kept;
}

function excerpt(lines: string[], maxChars: number): string {
  const markChars = cutMark(lines.length).length + 1;
  const chosen = new Set<number>();
  let spent = markChars;
  const take = (indexes: number[], budget: number) =>
    indexes.every((index) => {
      if (chosen.has(index) || lines[index] === undefined) return true;
      const cost = lines[index].length + 1 + (chosen.has(index - 1) || chosen.has(index + 1) ? 0 : markChars);
      if (spent + cost > budget) return false;
      spent += cost;
      return chosen.add(index);
    });
  const where = (pattern: RegExp) => [...lines.keys()].filter((index) => pattern.test(lines[index]?.trimStart() ?? ""));
  const steps = (from: number, count: number, step: number) => Array.from({ length: count }, (_, n) => from + n * step);

  const fromEnd = steps(lines.length - 1, lines.length, -1);
  take([...where(SUMMARY).slice(-6).reverse(), ...fromEnd.slice(0, 12)], markChars + maxChars / 3);
  const [details] = where(DETAILS);
  const failures = where(FAILURE).filter((index) => index >= (details ?? 0));
  const anchors = details === undefined ? failures : [details, ...failures];
  // Go and Bun print a message above its failure; the others, below.
  const allFit = (anchors.length > 0 ? anchors : where(ANY_ERROR)).every((index) => {
    const above = details === undefined ? steps(index, LINES_BEFORE_FAILURE, -1) : [index];
    take(above, spent + (maxChars - spent) / 2);
    return take(steps(index, LINES_AFTER_FAILURE, 1), maxChars);
  });
  if (allFit) take(fromEnd, maxChars);

  let next = 0;
  return [...[...chosen].sort((a, b) => a - b), lines.length]
    .flatMap((index) => {
      const gap = index > next ? [cutMark(index - next)] : [];
      next = index + 1;
      return [...gap, ...lines.slice(index, next)];
    })
    .join("\n");
}
