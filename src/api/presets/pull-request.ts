/** What autopr does around its agent, and how any branch becomes a pull request. Each step may be repeated. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { oneLine, shortId } from "../../core/format.js";
import { jsonObject } from "../../core/json.js";
import { bullets, paragraphs, quoted, section } from "../../engine/prompts/parts.js";
import { withoutDatabase } from "../../host/database-url.js";
import { readEditedOrEmpty } from "../../host/edited.js";
import { badInput, brokenEnvironment } from "../../host/errors.js";
import { readOrEmpty, replaceFile } from "../../host/files.js";
import { readFields, splitFrontMatter } from "../../host/front-matter.js";
import { findProgram } from "../../host/path.js";
import { currentBranch } from "../../workspace/commit.js";
import { Git } from "../../workspace/git.js";
import { type Place, personsPlace } from "../drive/options.js";

/** What the draft describes. Only this commit is ever pushed. */
const TARGET = v.object({ remote: v.string(), branch: v.string(), base: v.string(), commit: v.string() });
type Target = v.InferOutput<typeof TARGET>;

const SETTINGS = v.strictObject({
  draft: v.optional(v.boolean(), false),
  labels: v.optional(v.array(v.string()), []),
  reviewers: v.optional(v.array(v.string()), []),
});

const LONGEST = { title: 256, body: 65_536, diffBytes: 8 * 2 ** 20 };
const NOT_LOGGED_IN = 4;

function requireGh(env: Place["env"]): void {
  if (!findProgram("gh", env))
    throw brokenEnvironment("gh_missing", "gh is not on PATH.", "Install the GitHub CLI, and run `gh auth login`.");
}

/** Not through `Git`, which turns hooks off: a push must pass the user's pre-push hook. */
export function call({ dir, env }: Place, program: "git" | "gh", args: string[], input = "") {
  if (program === "gh") requireGh(env);
  const quiet = { GIT_TERMINAL_PROMPT: "0", GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1" };
  const options = {
    cwd: dir,
    env: { ...withoutDatabase(env), ...quiet },
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  } as const;
  const { status, stdout, stderr, error } = spawnSync(program, args, options);
  if (program === "gh" && status === NOT_LOGGED_IN)
    throw brokenEnvironment("gh_login", "gh is not logged in.", "Run `gh auth login`.");
  const said = oneLine((stderr || error?.message || stdout || "").replace(/^hint:.*/gm, ""), 180);
  return { ok: status === 0, stdout: stdout ?? "", stderr: stderr ?? "", said };
}

const failure = (what: string, said: string) => brokenEnvironment("pr_failed", `${what}: ${said}`, "Put that right.");

function must(what: string, ...args: Parameters<typeof call>): string {
  const { ok, stdout, said } = call(...args);
  if (ok) return stdout;
  throw failure(what, said);
}

const remotesOf = async (git: Git) => (await git.text(["remote"])).split("\n").filter(Boolean);

export async function findTarget(git: Git, place: Place, work: Pick<Target, "branch" | "commit">): Promise<Target> {
  const { branch, commit } = work;
  const remotes = await remotesOf(git);
  const keys = [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`];
  const configured = await Promise.all(keys.map((key) => git.text(["config", key], { allow: [1] })));
  const remote = [...configured, "origin", ...(remotes.length === 1 ? remotes : [])].find((name) =>
    remotes.includes(name),
  );
  if (!remote) throw badInput("no_remote", "There is no remote to push to.", "Run `git remote add origin URL`.");
  const head = must(`${remote} cannot be reached`, place, "git", ["ls-remote", "--symref", remote, "HEAD"]);
  const trunk = /^ref: refs\/heads\/(\S+)/.exec(head)?.[1];
  const base = place.env.AUTOPR_BASE || trunk;
  if (!base) throw badInput("no_base", `${remote} has no default branch.`, "Name the base in AUTOPR_BASE.");
  if (branch === base || branch === trunk)
    throw badInput(
      "no_branch",
      `${branch} is a base branch, which is never pushed.`,
      "Run `git switch -c NAME` first.",
    );
  return { remote, branch, base, commit };
}

export function fetchBase(git: Git, place: Place, { remote, base }: Target) {
  must(`${base} cannot be fetched`, place, "git", ["fetch", "--quiet", remote, `refs/heads/${base}`]);
  return git.resolve("FETCH_HEAD");
}

/** With several remotes gh picks one itself, and might find somebody else's branch of the same name there. */
async function repositoryFlag(git: Git, { remote }: Target): Promise<string[]> {
  if ((await remotesOf(git)).length < 2) return [];
  const url = await git.text(["remote", "get-url", "--push", remote]);
  return [`--repo=${url.replace(/^(https?:\/\/)[^/]*@/, "$1")}`];
}

const pushArguments = ({ remote, branch, commit }: Target) => [
  "--no-follow-tags",
  remote,
  `${commit}:refs/heads/${branch}`,
];

const targetFile = (notes: string) => join(notes, "pr-target.json");

async function keptTarget(git: Git, notes: string): Promise<Target> {
  const { success, output } = v.safeParse(TARGET, jsonObject(readOrEmpty(targetFile(notes))));
  const again = "Start again with `autoloop run autopr`.";
  if (!success) throw badInput("pr_unprepared", `${notes} is not prepared for a pull request.`, again);
  if ((await git.resolve(`refs/heads/${output.branch}`)) === output.commit) return output;
  throw badInput(
    "pr_stale",
    `${output.branch} has moved from ${shortId(output.commit)}, which the draft is for.`,
    again,
  );
}

/** Finds whatever would stop the publishing, and writes down what the drafter and the reviewer need. */
export async function preparePullRequest(notes: string, place: Place): Promise<Target> {
  requireGh(place.env);
  const git = Git.at(place.dir, place.env);
  if (existsSync(targetFile(notes))) return keptTarget(git, notes);
  const [branch, commit] = [await currentBranch(git), await git.resolve("HEAD")];
  if (!branch || !commit)
    throw badInput("no_branch", "There is no branch with commits here.", "Commit the work on a branch of its own.");
  const target = await findTarget(git, place, { branch, commit });
  const { remote, base } = target;
  const from = await fetchBase(git, place, target);
  const commits = await git.text(["log", "--reverse", "--max-count=200", "--format=%h %B", `${from}..${commit}`]);
  if (commits === "")
    throw badInput("no_commits", `${branch} has no commit that ${base} lacks.`, "Commit the work first.");
  must(`${branch} cannot be pushed`, place, "git", ["push", "--dry-run", "--no-verify", ...pushArguments(target)]);
  const which = [...(await repositoryFlag(git, target)), "--head", branch, "--base", base];
  const open = must("gh pr list failed", place, "gh", ["pr", "list", ...which, "--json", "url,title,body"]).trim();

  const diff = (...flags: string[]) =>
    git.text(["diff", "--no-ext-diff", "--no-color", ...flags, `${from}...${commit}`], { maxBytes: LONGEST.diffBytes });
  const uncommitted = await git.text(["status", "--short"]);
  const context = paragraphs([
    bullets([`Branch: ${branch}, at ${shortId(commit)}`, `Base: ${base}, on ${remote}`]),
    section("Commits", quoted(commits.trim())),
    section("Files", quoted(await diff("--stat"))),
    section("Uncommitted, and so no part of the pull request", uncommitted && quoted(uncommitted)),
    section("The pull request that is already open", open.includes("{") && quoted(open)),
  ]);
  replaceFile(join(notes, "pr.diff"), `${await diff()}\n`);
  replaceFile(join(notes, "pr-context.md"), `${context}\n`);
  replaceFile(targetFile(notes), JSON.stringify(target));
  return target;
}

export function readDraft(notes: string) {
  const file = join(notes, "pr-draft.md");
  const { fields, body: text } = splitFrontMatter(readEditedOrEmpty(file), file);
  const [, title = "", body = ""] = /^# +(\S[^\n]*)\n\s*(.+)$/s.exec(text.trim()) ?? [];
  if (!title) throw badInput("bad_draft", `${file} has no draft.`, "Write `# Title`, and the description under it.");
  if (title.length > LONGEST.title || body.length > LONGEST.body) {
    const next = `Keep the title to ${LONGEST.title} characters, and the description to ${LONGEST.body}.`;
    throw badInput("bad_draft", `${file} is too long for GitHub.`, next);
  }
  const wanted = { draft: "true or false", labels: "a list", reviewers: "a list" };
  return { title: title.trim(), body, ...readFields(SETTINGS, fields ?? {}, file, wanted) };
}

export async function publishPullRequest(notes: string, place: Place): Promise<{ url: string; created: boolean }> {
  personsPlace({ cwd: place.dir, env: place.env }, "pr publish");
  const git = Git.at(place.dir, place.env);
  const result = await pushAndPropose(git, place, await keptTarget(git, notes), readDraft(notes));
  replaceFile(join(notes, "pr-result.md"), `${result.created ? "Created" : "Updated"} ${result.url}\n`);
  return result;
}

/** Pushes the branch, and creates its pull request or updates the open one. */
export async function pushAndPropose(git: Git, place: Place, target: Target, text: ReturnType<typeof readDraft>) {
  const { branch, base } = target;
  const { title, body, draft, labels, reviewers } = text;
  must(`${branch} cannot be pushed`, place, "git", ["push", ...pushArguments(target)]);

  const wording = (prefix: string) => [
    ...["--title", title, "--body-file", "-"],
    ...labels.flatMap((label) => [`${prefix}label`, label]),
    ...reviewers.flatMap((reviewer) => [`${prefix}reviewer`, reviewer]),
  ];
  const which = [...(await repositoryFlag(git, target)), "--head", branch, "--base", base];
  const made = call(place, "gh", ["pr", "create", ...which, ...wording("--"), ...(draft ? ["--draft"] : [])], body);
  // gh fails, and still names the pull request, if one is open already or if a follow-up to creating it failed.
  const url = /^https?:\/\/\S+\/pull\/\d+$/m.exec(`${made.stdout}\n${made.stderr}`)?.[0];
  if (!url) throw failure(`${branch} is pushed, but gh made no pull request`, made.said);
  if (!made.ok)
    must(`${url} is open, but was not updated`, place, "gh", ["pr", "edit", url, ...wording("--add-")], body);
  return { url, created: made.stdout.includes(url) };
}
