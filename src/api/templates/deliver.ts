/** Takes a labelled pull request to production. Each job reads GitHub afresh, goes as far as it can, and sets a timer. */

import { matchesGlob } from "node:path";
import { duration, oneLine, plural, shortId } from "../../core/format.js";
import { jsonObject } from "../../core/json.js";
import { MINUTE_MS } from "../../core/time.js";
import { type DeliverySettings, deliverySettings, fileAt } from "./delivery-settings.js";
import { reviewDiff } from "./diff-review.js";
import { GitHub, hasLabel, type Issue } from "./github.js";
import { type Call, fitted, type Said, type Script } from "./script.js";
import { visit } from "./watch.js";

const [DELIVER, REVIEW_ONLY, ATTENDED, ASK] = ["deliver", "deliver-review", "deliver-attended", "ask-owner"];

/** Minutes before each next look. After the last, the pull request is handed back. */
const PAUSES: number[] = Array.from({ length: 40 }, (_, look) => (look < 20 ? 1 : 5));
/** GitHub's comparison lists no more files than this. */
const MOST_FILES = 300;

type Pull = Issue & {
  draft: boolean;
  merged: boolean;
  merge_commit_sha: string;
  head: { sha: string; repo: { full_name: string } | null };
  base: { ref: string; repo: { full_name: string; default_branch: string; allow_squash_merge?: boolean } };
};
type File = { filename: string; previous_filename?: string };
type Comparison = { behind_by: number; files: File[] };
type WorkflowRun = { id: number; path: string; status: string; conclusion: string | null; html_url: string };

/** Carried in the timer. A commit status would not do for `reviewed`: whoever can push can set one. */
type Progress = { reviewed?: string; looks: number };
type Step = { waitFor: string } | { done: string } | { refused: string };
type Delivery = { call: Call; github: GitHub; pull: Pull; settings: DeliverySettings; progress: Progress };

const pathsOf = (files: File[]) =>
  files.flatMap(({ filename, previous_filename }) => [filename, previous_filename ?? filename]);
const isWorkflow = (path: string, name?: string) =>
  name ? path === `.github/workflows/${name}` : path.startsWith(".github/workflows/");

export const deliveries: Script = async ({ place, settings }) => {
  const github = new GitHub(place, settings.repo);
  const events = [DELIVER, REVIEW_ONLY, ASK].flatMap((label) =>
    github.list<Issue>("issues", { labels: label, state: label === DELIVER ? "all" : "open" }).flatMap((issue) => {
      const [labelling, subject] = [github.maintainersLabel(issue, label), github.subjectOf(issue.number)];
      const type = issue.pull_request ? "pull_request.labeled" : "issues.labeled";
      return labelling ? { id: `label:${subject}:${labelling}`, type, subject, link: issue.html_url } : [];
    }),
  );
  return events.length > 0
    ? { line: `${plural(events.length, "label")} to act on.`, events: events.slice(0, 100) }
    : { line: "NOTHING: nothing is labelled." };
};

export const deliver: Script = async (call) => {
  const github = new GitHub(call.place, call.settings.repo);
  const { events, timers, answers } = call.context;
  const subjects = [...events.map(({ subject }) => subject), ...[...timers, ...answers].map(({ key }) => key ?? "")];
  const all: Said[] = [];
  for (const number of new Set(subjects.flatMap((subject) => github.numberIn(subject) ?? []))) {
    const issue = github.get<Issue>(`issues/${number}`);
    const said = issue.pull_request ? await advance(call, github, issue) : askOwner(call, github, issue);
    if (said) all.push(said);
  }
  return {
    line: all.map(({ line }) => line).join(" ") || "NOTHING: no maintainer's label asks for anything.",
    ask: all.flatMap(({ ask = [] }) => ask),
    notice: all.flatMap(({ notice = [] }) => notice),
    later: all.flatMap(({ later = [] }) => later),
  };
};

function askOwner({ context }: Call, github: GitHub, issue: Issue): Said | null {
  const key = github.subjectOf(issue.number);
  if (context.answers.some((answer) => answer.key === key)) {
    github.removeLabel(issue.number, ASK);
    return { line: `${key} is answered.` };
  }
  if (issue.state !== "open" || !github.maintainersLabel(issue, ASK)) return null;
  const text = fitted(`${issue.html_url}\n\n${issue.body ?? ""}`);
  return { line: `${key} needs you.`, ask: [{ key, title: oneLine(issue.title, 200), text, options: ["Yes", "No"] }] };
}

async function advance(call: Call, github: GitHub, issue: Issue): Promise<Said | null> {
  const key = github.subjectOf(issue.number);
  const { timers, waiting } = call.context;
  const timer = [...timers, ...waiting].find((timer) => timer.key === key);
  const progress: Progress = { looks: 0, ...jsonObject(timer?.about ?? "") };
  const step = await nextStep(call, github, issue.number, progress);
  if (!step) return null;

  const pause = PAUSES[progress.looks];
  if ("waitFor" in step && pause) {
    // An event that comes between two looks uses up no patience.
    const looks = progress.looks + Number(!waiting.some((timer) => timer.key === key));
    const at = new Date(Date.now() + pause * MINUTE_MS).toISOString();
    return {
      line: `${key} waits for ${step.waitFor}.`,
      later: [{ key, at, about: JSON.stringify({ ...progress, looks }) }],
    };
  }
  const patience = duration(PAUSES.reduce((sum, minutes) => sum + minutes) * MINUTE_MS);
  const text =
    "done" in step ? step.done : "refused" in step ? step.refused : `It waited ${patience} for ${step.waitFor}.`;
  const title = `${key} ${"done" in step ? "is done" : "is handed back"}`;
  // `deliver` goes first: left alone by a crash, it would turn a review into a merge.
  for (const label of [DELIVER, REVIEW_ONLY, ATTENDED])
    if (hasLabel(issue, label)) github.removeLabel(issue.number, label);
  return {
    line: `${title}. ${text}`,
    notice: hasLabel(issue, ATTENDED)
      ? []
      : [{ title, text: fitted(`${text}\n\n${issue.html_url}`), fyi: "done" in step }],
    later: [{ key, cancel: true }],
  };
}

async function nextStep(call: Call, github: GitHub, number: number, progress: Progress): Promise<Step | null> {
  const pull = github.get<Pull>(`pulls/${number}`);
  const { head, base } = pull;
  const reviewOnly = hasLabel(pull, REVIEW_ONLY);
  if (!github.maintainersLabel(pull, reviewOnly ? REVIEW_ONLY : DELIVER)) return null;
  if (base.ref !== base.repo.default_branch) return { refused: `It is not for ${base.repo.default_branch}.` };
  const settings = deliverySettings(github, base.ref);
  const delivery = { call, github, pull, settings, progress };
  if (pull.merged) return release(delivery, pull.merge_commit_sha);
  if (pull.state !== "open" || (pull.draft && !reviewOnly)) return { refused: "It is closed, or a draft." };

  const comparison = `compare/${encodeURIComponent(base.ref)}...${head.sha}`;
  const { behind_by, files } = github.get<Comparison>(comparison);
  if (files.length >= MOST_FILES) return { refused: `It changes ${MOST_FILES} files or more, too many to review.` };
  if (!reviewOnly) {
    if (head.repo?.full_name !== base.repo.full_name)
      return { refused: "It comes from a fork, whose owner can push after the label is set. Merge it yourself." };
    if (pathsOf(files).some((path) => isWorkflow(path, settings.check?.workflow)))
      return { refused: "It changes the workflow that checks it. Merge it yourself." };
    if (behind_by > 0) {
      const { refusal, said } = github.send(
        "PUT",
        `pulls/${number}/update-branch`,
        { expected_head_sha: head.sha },
        [422],
      );
      if (refusal && /conflict/i.test(said)) return { refused: `It conflicts with ${base.ref}.` };
      return { waitFor: `${base.ref} to be merged into it` };
    }
  }
  if (progress.reviewed !== head.sha) {
    const rejection = await review(delivery, comparison);
    if (rejection) return rejection;
    progress.reviewed = head.sha;
    // A review takes minutes, in which the head or the labels may have changed.
    return nextStep(call, github, number, progress);
  }
  if (reviewOnly) return { done: `The reviewer approves ${shortId(head.sha)}.` };
  return workflows(github, head.sha, settings.check) ?? merge(delivery);
}

async function review({ call, github, pull, settings }: Delivery, comparison: string): Promise<Step | null> {
  const { sha } = pull.head;
  const { points, status: context } = settings.review;
  const { statuses } = github.get<{ statuses: { context: string; state: string }[] }>(
    `commits/${sha}/status?per_page=100`,
  );
  // Otherwise labelling it again and again would at last find a reviewer that misses the fault.
  if (statuses.some((status) => status.context === context && status.state === "failure"))
    return { refused: `${shortId(sha)} has failed its review before. Push a fix, and label it again.` };
  const guidance = points ? fileAt(github, pull.base.ref, points) : "";
  if (guidance === null) return { refused: `review.points names ${points}, which ${pull.base.ref} lacks.` };
  const diff = github.request(comparison, ["--header", "Accept: application/vnd.github.diff"]).text;
  const { approved, findings } = await reviewDiff(call, diff, guidance);
  github.send("POST", `statuses/${sha}`, { context, state: approved ? "success" : "failure" });
  return approved ? null : { refused: `The reviewer rejects ${shortId(sha)}: ${findings}` };
}

/** Null once the named workflow, or with no name every one, has passed on that commit. No run at all is no pass. */
function workflows(github: GitHub, sha: string, wanted: DeliverySettings["check"]): Step | null {
  const all = github.get<{ workflow_runs: WorkflowRun[] }>(`actions/runs?head_sha=${sha}&per_page=100`).workflow_runs;
  const runs = all.filter(
    ({ id, path, conclusion }) =>
      isWorkflow(path, wanted?.workflow) &&
      conclusion !== "skipped" &&
      !all.some((later) => later.path === path && later.id > id),
  );
  const failed = runs.find(({ status, conclusion }) => status === "completed" && conclusion !== "success");
  if (failed) return { refused: `${failed.path} ended in ${failed.conclusion} on ${shortId(sha)}: ${failed.html_url}` };
  if (!runs[0] || runs.some(({ status }) => status !== "completed")) return { waitFor: wanted?.workflow ?? "CI" };
  if (!wanted?.job) return null;
  // A workflow passes even if this job was skipped. A matrix adds its values to the job's name.
  const jobs = github
    .get<{ jobs: { name: string; conclusion: string }[] }>(`actions/runs/${runs[0].id}/jobs?per_page=100`)
    .jobs.filter(({ name }) => name === wanted.job || name.startsWith(`${wanted.job} (`));
  const passed = jobs.length > 0 && jobs.every(({ conclusion }) => conclusion === "success");
  return passed ? null : { refused: `The job ${wanted.job} did not pass: ${runs[0].html_url}` };
}

/** GitHub merges only if the head is still `sha`. */
async function merge(delivery: Delivery): Promise<Step> {
  const { github, pull, progress } = delivery;
  const how = { sha: pull.head.sha, merge_method: pull.base.repo.allow_squash_merge === false ? "merge" : "squash" };
  const { refusal, text, said } = github.send("PUT", `pulls/${pull.number}/merge`, how, [405, 409]);
  if (refusal === 409) return { waitFor: "a review of its new commit" };
  if (refusal) return { refused: `GitHub will not merge it: ${said}` };
  progress.looks = 0;
  return release(delivery, JSON.parse(text).sha);
}

async function release({ github, pull, settings }: Delivery, commit: string): Promise<Step> {
  const { internal, ship, health } = settings;
  const merged = `It is merged as ${shortId(commit)}`;
  const paths = pathsOf(github.list<File>(`pulls/${pull.number}/files`));
  if (paths.every((path) => internal.some((glob) => matchesGlob(path, glob))))
    return { done: `${merged}, and needs no release.` };
  const unshipped = ship && workflows(github, commit, ship);
  if (unshipped) return "refused" in unshipped ? { refused: `${merged}, but ${unshipped.refused}` } : unshipped;
  if (!health)
    return { done: `${merged}${ship ? " and released" : ""}. No health URL is set, so nothing shows that it is live.` };

  const page = await visit(health.url);
  if ("fault" in page) return { waitFor: `${health.url} (${page.fault})` };
  const fieldAt = (path: string) =>
    path.split(".").reduce<unknown>((value, key) => Object(value)[key], jsonObject(page.text));
  const unmet = Object.entries(health.require).find(
    ([path, value]) => JSON.stringify(fieldAt(path)) !== JSON.stringify(value),
  );
  if (unmet) return { waitFor: `${unmet[0]} to be ${JSON.stringify(unmet[1])} at ${health.url}` };
  const [whole = "", live = whole] = new RegExp(health.pattern).exec(String(fieldAt(health.field))) ?? [];
  // A later release that holds this commit will do.
  const holdsIt =
    /^[0-9a-f]{7,40}$/.test(live) &&
    jsonObject(github.request(`compare/${commit}...${live}`, [], [404]).text)?.behind_by === 0;
  return holdsIt
    ? { done: `${merged}, and is live at ${health.url}.` }
    : { waitFor: `${shortId(commit)} to be live at ${health.url}` };
}
