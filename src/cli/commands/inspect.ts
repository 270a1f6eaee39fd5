import * as read from "../../api/runs/artifacts.js";
import { transcript } from "../../api/runs/history.js";
import { type Page, withRun } from "../../api/runs/scope.js";
import { type JournalLine, journalLines } from "../../api/runs/timeline.js";
import { duration, oneLine, plural } from "../../core/format.js";
import { memoryLines, wordsOf } from "../../core/memory.js";
import { taskLines } from "../../core/notebook.js";
import { badInput } from "../../host/errors.js";
import { didYouMean } from "../../host/suggest.js";
import { limitOf, optionalNumber } from "../numbers.js";
import { asText, painterFor, print, printJson, printStored, sayCut } from "../output.js";
import { type Block, csvLines, markdownLines, tableOf, terminalLines } from "../screens/sheet.js";
import { clockTime, costWords } from "../screens/words.js";
import type { Flags, Handler } from "../table.js";
import type { Artifact } from "../tables/operator.js";
import { targetOf } from "../target.js";

const FORMATS = ["terminal", "text", "md", "json", "csv", "graph"];

/** An artifact as a JSON value and as blocks. `own` prints the formats in which it is something else. */
type Shown = {
  value: unknown;
  blocks: Block[];
  own?: Record<string, () => void>;
  cut?: false | [shown: number, noun: string];
};

type Inspector = (words: string[], flags: Flags) => Promise<Shown>;

const cutOf = ({ rows, isCut }: Page<unknown>, noun: string): Shown["cut"] => isCut && [rows.length, noun];

const pageIn = (words: string[], flags: Flags): read.PageChoice => ({
  ...targetOf(words, flags).choice,
  limit: limitOf(flags),
});

/** As the files of @mobrienv/autoloop hold them: an object a line. */
const asLines = (rows: unknown[]) => ({ json: () => print(rows.map((row) => JSON.stringify(row))) });

function asWords(lines: string[]) {
  const terminal = () => print(lines.map(asText));
  return { terminal, text: terminal };
}

/** Which run a row is of matters only when they are of several. */
const ofSeveral = <Key extends string>(rows: Record<Key, unknown>[], key: Key) =>
  new Set(rows.map((row) => row[key])).size > 1 ? [key] : [];

function transcriptOf(words: string[], flags: Flags) {
  const { choice, rounds } = targetOf(words, flags, 1);
  return transcript({ ...choice, round: rounds[0], role: flags.role });
}

/** Only these two load the readers of presets. */
async function topologyIn([preset, cwd, extra]: string[], flags: Flags) {
  if (extra !== undefined || (preset !== undefined && flags.run !== undefined))
    throw badInput("bad_usage", "That is more than one preset.", "Name a preset, or a run with --run.");
  const { topology, edgesOf, located } = await import("../../api/presets/topology.js");
  const value = await topology({
    preset,
    cwd,
    runId: flags.run,
    profiles: flags.profile,
    noDefaultProfiles: flags["no-default-profiles"],
  });
  const text = value.warnings.map((warning) => `${warning.kind}: ${located(warning)}`).join("\n");
  return { value, edges: () => edgesOf(value), warnings: text ? [{ title: "Warnings", text }] : [] };
}

function gistOf({
  run,
  iteration,
  topic,
  ts,
  v,
  seq,
  at,
  type,
  source,
  payload,
  fields,
  ...data
}: JournalLine): string {
  const pairs = Object.entries(fields ?? {}).flatMap(([key, value]) => (value ? `${key}=${value}` : []));
  return payload ?? (pairs.length > 0 ? pairs.join(" ") : Object.keys(data).length > 0 ? JSON.stringify(data) : "");
}

const INSPECTORS: Record<Artifact, Inspector> = {
  async prompt(words, flags) {
    const { stdout, stderr, ...value } = await transcriptOf(words, flags);
    const stored = () => printStored(`${value.prompt}\n`);
    return { value, blocks: [], own: { terminal: stored, text: stored, md: stored } };
  },

  async output(words, flags) {
    const { prompt, ...value } = await transcriptOf(words, flags);
    const stored = () => {
      printStored(value.stdout);
      printStored(value.stderr, process.stderr);
    };
    return { value, blocks: [{ text: value.stdout }], own: { terminal: stored, text: stored } };
  },

  async journal(words, flags) {
    const [choice, allRuns] = [pageIn(words, flags), flags["all-runs"]];
    if (allRuns && choice.runId) throw badInput("bad_usage", "--all-runs cannot go with one run.", "Leave out either.");
    const iteration = optionalNumber(flags.iter, "--iter");
    const topics = flags.topic?.flatMap((given) => given.split(",")).map((topic) => topic.trim());
    const page = await journalLines({ ...choice, allRuns, iteration, topics });
    return {
      value: page.rows,
      get blocks() {
        const rows = page.rows.map((line) => {
          return {
            run: line.run,
            time: clockTime(line.at),
            round: line.iteration,
            topic: line.topic,
            what: oneLine(gistOf(line), 400),
          };
        });
        return [tableOf(rows, [...ofSeveral(rows, "run"), "time", "round", "topic", "what"])];
      },
      own: asLines(page.rows),
      cut: cutOf(page, "line"),
    };
  },

  async scratchpad(words, flags) {
    const page = await read.scratchpad(pageIn(words, flags));
    const isFamily = ofSeveral(page.rows, "run_id").length > 0;
    const blocks = page.rows.map(({ run_id, iteration, role, output }) => {
      return { title: `Iteration ${iteration} (${role}${isFamily ? `, ${run_id}` : ""})`, text: output };
    });
    return {
      value: page.rows,
      blocks: blocks.length > 0 ? blocks : [{ text: "No round has ended." }],
      cut: cutOf(page, "round"),
    };
  },

  async metrics(words, flags) {
    const page = await read.metrics(pageIn(words, flags));
    const { rows } = page;
    const table = tableOf(rows, [
      "iteration",
      "role",
      "event",
      "elapsed_s",
      "exit_code",
      "timed_out",
      "outcome",
      ...ofSeveral(rows, "run_id"),
    ]);
    return { value: rows, blocks: [table], cut: cutOf(page, "round") };
  },

  async usage(words, flags) {
    const value = await read.usage(pageIn(words, flags));
    const table = tableOf<keyof (typeof value.rows)[number]>(
      [...value.rows, { role: "total", ...value.totals }],
      [
        "iteration",
        "role",
        "inputTokens",
        "outputTokens",
        "cacheReadTokens",
        "cacheWriteTokens",
        "totalTokens",
        "costUsd",
        ...ofSeveral(value.rows, "runId"),
      ],
    );
    return { value, blocks: [table], cut: cutOf(value, "call") };
  },

  async progress(words, flags) {
    const value = await read.progress(pageIn(words, flags));
    const table = tableOf(value.series, ["iteration", "value", "kept", "note"], value.name ?? "The run has no metric");
    return { value, blocks: [table], cut: value.isCut && [value.series.length, "reading"] };
  },

  async tasks(words, flags) {
    const { tasks } = await import("../../api/notes/tasks.js");
    const value = await withRun(targetOf(words, flags).choice, (_, runId, { dir }) => tasks({ cwd: dir, runId }));
    return {
      value,
      blocks: [tableOf(value, ["id", "status", "priority", "soft", "text"])],
      own: asWords(taskLines(value)),
    };
  },

  async memory(words, flags) {
    const { memory } = await import("../../api/notes/memory.js");
    const value = await memory(targetOf(words, flags).choice);
    const all = [...value.project, ...value.run];
    const table = tableOf(
      all.map((entry) => ({ ...entry, text: wordsOf(entry) })),
      ["id", "type", "text", "created"],
    );
    return { value, blocks: [table], own: { ...asWords(memoryLines(value)), ...asLines(all) } };
  },

  async coordination(words, flags) {
    const value = await read.coordination(targetOf(words, flags).choice);
    const blocks = [
      tableOf(value.issues, ["id", "status", "summary", "disposition", "owner", "resolution"], "Issues"),
      tableOf(value.slices, ["id", "status", "description"], "Slices"),
      tableOf(value.commits, ["slice", "commit_hash"], "Commits"),
      tableOf(value.archives, ["source_file", "dest_file", "reason"], "Archived"),
    ];
    return { value, blocks };
  },

  async topology(words, flags) {
    const { value, edges, warnings } = await topologyIn(words, flags);
    const roles = value.roles.map(({ id, access, emits }) => ({ role: id, access, emits: emits.join(", ") }));
    const handoffs = Object.entries(value.handoff).map(([event, to]) => ({ event, roles: to.join(", ") }));
    const gates = value.gates.map((gate) => ({ ...gate, evidence: gate.evidence.map(({ key }) => key).join(", ") }));
    const blocks = [
      tableOf(
        roles,
        ["role", "access", "emits"],
        `${value.name}: completes with ${[...value.requiredEvents, value.completion].join(", ")}`,
      ),
      tableOf(handoffs, ["event", "roles"], "Handoffs"),
      ...(gates.length > 0 ? [tableOf(gates, ["event", "evidence", "blocked", "failed"], "Gates")] : []),
      ...warnings,
    ];
    const graph = () => print(edges().map(([from, event, to]) => asText(`[${from}] --${event}--> [${to}]`)));
    return { value, blocks, own: { graph } };
  },

  async profiles(words, flags) {
    const { value, warnings } = await topologyIn(words, flags);
    const { name, fragments } = value;
    const texts = fragments.map(({ profile, role, file, text }) => ({
      title: `${profile} adds to ${role} (${file})`,
      text: text.trim(),
    }));
    const blocks = texts.length > 0 ? texts : [{ text: `No profile adds to ${name}.` }];
    return { value: { name, fragments, warnings: value.warnings }, blocks: [...blocks, ...warnings] };
  },

  async chain(words, flags) {
    const value = await read.steps(pageIn(words, flags));
    const title =
      value.name === null ? `The children of ${value.run_id}` : `Chain ${value.name}: ${value.outcome ?? "not ended"}`;
    const table = tableOf(value.steps, ["name", "runId", "outcome", "stopReason", "iterations", "costUsd"], title);
    return { value, blocks: [table], cut: value.isCut && [value.steps.length, "child run"] };
  },

  async artifacts(words, flags) {
    const value = await read.artifacts(targetOf(words, flags).choice);
    const { output, artifacts } = value;
    const text = [
      `${plural(value.iterations, "round")} and ${plural(artifacts.calls, "call")} in ${duration(value.durationMs)}`,
      `${output.filesChanged === null ? "changes not counted" : `${plural(output.filesChanged, "file")} changed`}, ${plural(output.commits, "commit")}`,
      `${plural(value.events.total, "event")} in ${plural(output.journalSizeBytes, "byte")}`,
    ].join("\n");
    const title = `${value.runId} (${value.preset}): ${value.outcome ?? value.status}`;
    return { value, blocks: [{ title, text }, tableOf(value.documents, ["bytes", "path"], "Documents")] };
  },

  async diff(words, flags) {
    const {
      choice,
      rounds: [a, b],
    } = targetOf(words, flags, 2);
    if (a === undefined || b === undefined)
      throw badInput("bad_usage", "`inspect diff` needs two rounds.", "Use: autoloop inspect diff RUN 1 2");
    const value = await read.compareRounds(a, b, choice);
    const blocks = (["prompt", "output", "events"] as const).map((title) => {
      const lines = [
        ...value[title].onlyInA.map((line) => `- ${line}`),
        ...value[title].onlyInB.map((line) => `+ ${line}`),
      ];
      return { title, text: lines.join("\n") || "The same lines." };
    });
    return {
      value,
      blocks: [...blocks, { title: "cost", text: `${costWords(value.cost.a)}, then ${costWords(value.cost.b)}` }],
    };
  },
};

function formatOf({ format = "terminal", json }: Flags): string {
  const name = format.toLowerCase().replace("markdown", "md");
  if (!FORMATS.includes(name))
    throw badInput(
      "bad_value",
      `--format cannot be "${format}".`,
      didYouMean(name, FORMATS, `Use one of: ${FORMATS.join(", ")}.`),
    );
  if (json && name !== "terminal" && name !== "json")
    throw badInput("bad_usage", `--json cannot go with --format ${name}.`, "Leave out either.");
  return name;
}

export const inspectCommand =
  (artifact: Artifact): Handler =>
  async (words, flags) => {
    const format = formatOf(flags);
    const shown = await INSPECTORS[artifact](words, flags);
    const printer = flags.json ? () => printJson(shown.value) : (shown.own?.[format] ?? printerFor(format, shown));
    if (!printer) {
      const offered = FORMATS.filter((other) => shown.own?.[other] ?? printerFor(other, shown));
      throw badInput(
        "bad_value",
        `\`inspect ${artifact}\` has no format ${format}.`,
        `Use one of: ${offered.join(", ")}.`,
      );
    }
    printer();
    if (shown.cut) sayCut(...shown.cut);
  };

function printerFor(format: string, { value, blocks }: Shown): (() => void) | null {
  const [table, other] = blocks;
  if (format === "json") return () => printJson(value);
  if (format === "md") return () => print(markdownLines(blocks));
  if (format === "csv") return table && "rows" in table && !other ? () => print(csvLines(table)) : null;
  return format === "graph" ? null : () => print(terminalLines(blocks, painterFor(process.stdout)));
}
