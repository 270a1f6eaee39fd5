import { writeFileSync } from "node:fs";
import { extname } from "node:path";
import { markReported, type Report, report } from "../../api/report/report.js";
import { listSome, plural } from "../../core/format.js";
import { badInput, explain } from "../../host/errors.js";
import { homeDir } from "../../host/home.js";
import { limitOf } from "../numbers.js";
import { painterFor, report as show, warn } from "../output.js";
import { terminalReport } from "../report/terminal.js";
import type { Flags, Handler } from "../table.js";

type Form = (report: Report, screen: NodeJS.WriteStream) => string | Promise<string>;

const text: Form = (report, screen) => `${terminalReport(report, painterFor(screen)).join("\n")}\n`;

const md: Form = async (report) => {
  const { HOME = "", TMPDIR = "" } = process.env;
  return (await import("../report/markdown.js")).markdownReport(report, [
    homeDir(process.env),
    HOME,
    TMPDIR.replace(/\/$/, ""),
  ]);
};

const html: Form = async (report) => (await import("../report/page.js")).htmlReport(report);

const json: Form = (report) => `${JSON.stringify(report, null, 2)}\n`;

const FORMS = new Map(Object.entries({ terminal: text, text, txt: text, md, markdown: md, html, htm: html, json }));

/** With --output, --json is about what is printed, and not about the file. */
function formOf({ format, output, json: wantsJson }: Flags): Form {
  const ofFile = output === undefined ? undefined : FORMS.get(extname(output).slice(1).toLowerCase());
  const form = format === undefined ? (ofFile ?? (wantsJson ? json : text)) : FORMS.get(format.toLowerCase());
  if (!form) throw badInput("bad_format", `A report cannot be ${format}.`, "Use --format terminal, md, html or json.");
  if (!wantsJson || form === json || output !== undefined) return form;
  throw badInput(
    "bad_format",
    `--json and --format ${format} both want stdout.`,
    "Leave one out, or add --output FILE.",
  );
}

function save(file: string, content: string): void {
  try {
    writeFileSync(file, content, { mode: 0o600 });
  } catch (error) {
    const message = `The report could not be written (${(error as Error).message}).`;
    throw badInput("bad_output", message, "Give --output another file; the same report will be there.");
  }
}

/** Whether stdout took all of it. */
const deliver = (content: string) =>
  new Promise<boolean>((resolve) =>
    process.stdout.on("error", () => resolve(false)).write(content, (error) => resolve(!error)),
  );

export const reportCommand: Handler = async ([runId], flags) => {
  const { since, again, project, output, peek } = flags;
  const form = formOf(flags);
  const made = await report({ runId, since, again, project, limit: limitOf(flags) });
  if (output !== undefined) {
    save(output, await form(made, { isTTY: false } as NodeJS.WriteStream));
    show(made, flags, (_, paint) => [paint("plain", `Wrote ${output}.`)]);
  } else if (!(await deliver(await form(made, process.stdout)))) {
    warn("The report could not be written in full, so the next one will have all of it again.");
    return 2;
  }
  if (!peek)
    await markReported(made).catch((error) =>
      warn(`The report could not be marked as read. ${explain(error).message}`),
    );
  return 0;
};

export const undoCommand: Handler = async ([id = ""], flags) => {
  const { undo } = await import("../../api/report/undo.js");
  return show(await undo(id), flags, ({ runId, files, commit, branch, redo }, paint) => {
    if (files.length === 0) return [`Nothing changed: the work of ${runId} is gone already.`];
    const where = commit ? `by commit ${commit.slice(0, 10)} on ${branch ?? "HEAD"}` : "in the working files";
    return [
      paint("plain", `Undid ${runId} ${where}. ${plural(files.length, "file")}: ${listSome(files)}`),
      `To take that back: ${redo}`,
    ];
  });
};
