/** Scripts that look at the world on a schedule, and wake an agent only when there is work. */

import { existsSync, globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { oneLine, plural } from "../../core/format.js";
import { DAY_MS } from "../../core/time.js";
import { paragraphs, quoted, section } from "../../engine/prompts/parts.js";
import { iso } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { Git } from "../../workspace/git.js";
import { findCheckout, unseenDir } from "../../workspace/repository.js";
import { GitHub, type Issue } from "./github.js";
import { type Call, fitted, type Script, shell } from "./script.js";

const INSIDERS = ["OWNER", "MEMBER", "COLLABORATOR"];
const MOST_ISSUES = 50;
const PAGE = { timeoutMs: 20_000, mostChars: 5_000_000 };
const WEEK_MS = 7 * DAY_MS;
const LONGEST_SNAPSHOT_CHARS = 400_000;

/** The same for every try of a job, and different for each job. */
const idOfJob = ({ context }: Call) => context.events.at(-1)?.id.slice(-150).toWellFormed();

/** It keeps no cursor: the hub takes each id once. */
export const issues: Script = async ({ place, settings: { repo, label = "", since = "" } }) => {
  const github = new GitHub(place, repo);
  const isWanted = (issue: Issue) =>
    (INSIDERS.includes(issue.author_association) && issue.created_at >= since) || github.maintainersLabel(issue, label);
  const events = github
    .list<Issue>("issues", { state: "open", sort: "updated", since })
    .values()
    .filter((issue) => !issue.pull_request && isWanted(issue))
    .take(MOST_ISSUES)
    .map(({ number, title, body, html_url }) => ({
      ...{ id: `issue:${github.subjectOf(number)}`, type: "issue.accepted", subject: github.subjectOf(number) },
      ...{ summary: oneLine(title, 200), detail: fitted(body ?? ""), link: html_url },
    }))
    .toArray();
  return events.length > 0
    ? { line: `${plural(events.length, "issue")} to follow up.`, events }
    : { line: "NOTHING: no issue to follow up." };
};

/** A page's text, or what is wrong with it. A redirect is wrong: it may lead to a login page, or to another host. */
export async function visit(url: string): Promise<{ text: string } | { fault: string }> {
  try {
    const { status, body } = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(PAGE.timeoutMs) });
    if (status !== 200) {
      await body?.cancel();
      return { fault: `It answers with status ${status}` };
    }
    let text = "";
    for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += chunk;
      if (text.length > PAGE.mostChars) break;
    }
    return { text };
  } catch (error) {
    const { cause, message } = error as Error;
    return { fault: `It does not answer: ${oneLine((cause instanceof Error && cause.message) || message, 150)}` };
  }
}

/** A timer remembers the outage, as its notice may be acknowledged long before the end. Each look puts the timer off. */
export const patrol: Script = async (call) => {
  const { url = "", expect = "" } = call.settings;
  const page = await visit(url);
  const fault = "fault" in page ? page.fault : !page.text.includes(expect) && `Its page lacks "${expect}"`;
  const title = oneLine(`Down: ${url}`, 200);
  const { open, timers, waiting } = call.context;
  const notices = open.filter((card) => card.title === title);
  const wasDown = notices.length > 0 || [...timers, ...waiting].some(({ key }) => key === "down");
  const event = (type: string, summary: string) => [
    { id: `${type}:${idOfJob(call)}`, type, summary: oneLine(summary, 200), detail: url },
  ];
  if (fault) {
    const later = [{ key: "down", at: iso(Date.now() + WEEK_MS), about: title }];
    if (wasDown) return { line: `NOTHING: ${url} is still down.`, later };
    const notice = [{ title, text: `${fault}.`, key: "down" }];
    return { line: title, notice, later, events: event("site.down", fault) };
  }
  if (!wasDown) return { line: `NOTHING: ${url} is up.` };
  const line = `${url} is up again.`;
  const resolve = notices.map(({ card }) => ({ card, reason: "It is up again." }));
  return { line, resolve, later: [{ key: "down", cancel: true }], events: event("site.recovered", line) };
};

function notesSince(folder: string, since: Date): string {
  if (!existsSync(folder)) throw badInput("no_notes", `The notes in ${folder} are gone.`, "Put them back.");
  return paragraphs(
    globSync("**/*.{md,txt}", { cwd: folder, exclude: ["**/node_modules"] })
      .sort()
      .map((name) => {
        const stats = statSync(join(folder, name));
        return (
          stats.isFile() && stats.mtime >= since && quoted(`${name}\n\n${readFileSync(join(folder, name), "utf8")}`)
        );
      }),
  );
}

/** Any part that cannot be read fails the whole, so that no report is written from half a week. */
export const snapshot: Script = async (call) => {
  const { place, settings } = call;
  const { dir, env } = place;
  const since = new Date(Date.now() - WEEK_MS);
  const log = [
    "log",
    "--branches",
    "--remotes",
    "--no-merges",
    `--since=${since.toISOString()}`,
    "--format=%as %h %an: %s",
  ];
  const commits = (await findCheckout(dir, env)) && (await Git.at(dir, env).text(log));
  const output = settings.command && shell(place, settings.command).trim();
  const text = paragraphs([
    section("Commits", commits && quoted(commits)),
    section("Notes", settings.notes && notesSince(resolve(dir, settings.notes), since)),
    section("The command's output", output && quoted(output)),
  ]);
  if (text === "") return { line: "NOTHING: nothing happened this week." };
  if (text.length > LONGEST_SNAPSHOT_CHARS) {
    const problem = `The week comes to ${text.length} characters, and at most ${LONGEST_SNAPSHOT_CHARS} can be reported on.`;
    throw badInput("snapshot_too_long", problem, "Narrow the notes or the command in rules.json.");
  }
  const folder = unseenDir(join(dir, ".autoloop", "weekly"));
  writeFileSync(join(folder, "snapshot.md"), `# The week from ${since.toISOString()}\n\n${text}\n`, { mode: 0o600 });
  return { line: "The week is collected.", events: [{ id: `week:${idOfJob(call)}`, type: "snapshot.ready" }] };
};
