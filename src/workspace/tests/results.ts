import { stripVTControlCharacters } from "node:util";
import { FORMATS, junitCases, MAX_IDS, type Report, type Status } from "./runner-formats.js";

/** Test ids, except `broken`: files or packages that could not load, collect or compile. */
export type TestResults = { passed: string[]; failed: string[]; skipped: string[]; broken: string[] };

const MAX_LINE_CHARS = 1000;
const MAX_XML_CHARS = 16_000_000;
const ROOM_FOR_FAILURES = 10_000;

/** Reads a check's output line by line. `dirs` are absolute folders to strip, so that ids match between copies. */
export function testResultsReader(dirs: string[]): { line(text: string): void; results(): TestResults } {
  const { report, results } = tally(dirs);
  const formats = FORMATS.map((format) => format(report));
  const xml = printedJUnit(report);
  return {
    line(text) {
      xml(text);
      const start = text.slice(0, MAX_LINE_CHARS);
      const line = (start.includes("\x1b") ? stripVTControlCharacters(start) : start).trimEnd();
      const indent = line.search(/\S/);
      if (indent < 0) return;
      const content = line.slice(indent);
      for (const read of formats) read(content, indent);
    },
    results,
  };
}

export function readJUnit(xml: string): TestResults {
  const { report, results } = tally([]);
  junitCases(xml, report);
  return results();
}

function printedJUnit(report: Report): (line: string) => void {
  let closingTag = "";
  let xml = "";
  return (line) => {
    if (!closingTag) {
      const root = /^(?:<\?xml[^>]*>)?<(testsuites?)[\s>]/.exec(line);
      if (!root) return;
      closingTag = `</${root[1]}>`;
    }
    xml += `${line}\n`;
    if (xml.length < MAX_XML_CHARS && !line.includes(closingTag)) return;
    junitCases(xml, report);
    closingTag = xml = "";
  };
}

function tally(dirs: string[]): { report: Report; results(): TestResults } {
  const prefixes = dirs
    .map((dir) => dir.replace(/\/*$/, "/"))
    .filter((prefix) => prefix !== "/")
    .sort((a, b) => b.length - a.length)
    .flatMap((prefix) => [`file://${prefix}`, prefix]);
  type Sightings = Map<string, { listed: number; recapped: number }>;
  const seen: Record<Status, Sightings> = {
    passed: new Map(),
    failed: new Map(),
    skipped: new Map(),
    broken: new Map(),
  };
  let total = 0;
  return {
    report(status, fullName, where = "listed") {
      const name = prefixes.reduce((text, prefix) => text.replaceAll(prefix, ""), fullName);
      const counts = seen[status].get(name) ?? { listed: 0, recapped: 0 };
      if (counts[where] === Math.max(counts.listed, counts.recapped)) {
        if (total >= MAX_IDS + (status === "failed" || status === "broken" ? ROOM_FOR_FAILURES : 0)) return;
        total++;
      }
      counts[where]++;
      // A copy, because a substring keeps alive the whole chunk of output that it was cut from.
      if (!seen[status].has(name)) seen[status].set(Buffer.from(name).toString(), counts);
    },
    results() {
      // Namesakes are numbered passes first, so that their ids do not depend on the order in which they ran.
      const uses = new Map<string, number>();
      const ids = (status: Status) =>
        [...seen[status]].flatMap(([name, { listed, recapped }]) =>
          Array.from({ length: Math.max(listed, recapped) }, () => {
            const use = (uses.get(name) ?? 0) + 1;
            uses.set(name, use);
            return use === 1 ? name : `${name} (#${use})`;
          }),
        );
      return { passed: ids("passed"), failed: ids("failed"), skipped: ids("skipped"), broken: [...seen.broken.keys()] };
    },
  };
}
