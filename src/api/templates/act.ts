/** Scripts that act outside the machine, and those that put before a person what they are about to approve. */

import { checkWords, proofWords } from "../../core/evidence-words.js";
import { clip, oneLine, plural, shortId, subjectOf } from "../../core/format.js";
import { bullets, paragraphs, quoted, section } from "../../engine/prompts/parts.js";
import { badInput } from "../../host/errors.js";
import { Git } from "../../workspace/git.js";
import { fetchBase, findTarget, pushAndPropose } from "../presets/pull-request.js";
import { GitHub } from "./github.js";
import { type Call, fitted, type Said, type Script, shell } from "./script.js";
import { type Fix, verifiedFix } from "./verified-fix.js";

/** The same words are shown to the owner and then sent, so they must fit on a card. */
const wordsOf = ({ message }: Fix) => clip(message, 2_000);

const proofOf = ({ check, proof, review, changed }: Fix) =>
  bullets([
    proof && oneLine(proofWords(proof), 300),
    check && `\`${oneLine(check.command, 100)}\` ${checkWords(check)}`,
    oneLine(changed, 400),
    review?.approved && "A second agent has reviewed it",
  ]);

const ticketOf = ({ runId, commit }: Fix) => `fix:${runId}:${commit}`;

/** Makes the event to be approved, for each verified run. */
const offering =
  (describe: (fix: Fix, call: Call) => Promise<{ summary: string; detail: string }>): Script =>
  async (call) => {
    const events: Said["events"] = [];
    for (const { fields, subject } of call.context.events.filter(({ type }) => type === "fix.verified")) {
      const fix = await verifiedFix(call, String(fields?.run), subject);
      const { summary, detail } = await describe(fix, call);
      events.push({ id: ticketOf(fix), type: "fix.ready", subject, summary, detail: fitted(detail) });
    }
    if (events.length === 0) return { line: "NOTHING: no fix was verified." };
    return { line: "A verified fix awaits approval.", events };
  };

/** An event only points at a run. What is sent comes from the journal, and must be what the card was for. */
async function approvedFixes(call: Call): Promise<Fix[]> {
  const fixes: Fix[] = [];
  for (const { id, subject } of call.context.events.filter(({ type }) => type === "fix.ready")) {
    const fix = await verifiedFix(call, id.split(":")[1] ?? "", subject);
    if (ticketOf(fix) !== id)
      throw badInput(
        "not_verified",
        `${fix.runId} has changed since it was offered, so nothing was sent.`,
        `See \`autoloop diff ${fix.runId}\`.`,
      );
    fixes.push(fix);
  }
  return fixes;
}

export const offerFix = offering(async (fix, { place }) => {
  const git = Git.at(place.dir, place.env);
  const target = await findTarget(git, place, fix);
  const { remote, base } = target;
  const unpushed = Number(
    await git.text(["rev-list", "--count", `${await fetchBase(git, place, target)}..${fix.start}`]),
  );
  return {
    summary: `${subjectOf(fix.message)} (autoloop diff ${fix.runId})`,
    detail: paragraphs([
      unpushed > 0 && `It would also publish ${plural(unpushed, "commit")} of yours that ${remote}/${base} lacks.`,
      proofOf(fix),
      wordsOf(fix),
      `Approving pushes ${shortId(fix.commit)} to ${remote}, and opens a pull request into ${base}.`,
    ]),
  };
});

export const propose: Script = async (call) => {
  const { place, settings } = call;
  const github = new GitHub(place, settings.repo);
  const urls: string[] = [];
  for (const fix of await approvedFixes(call)) {
    const issue = github.numberIn(fix.subject);
    const git = Git.at(place.dir, place.env);
    // Fenced, so that the agent's words can mention nobody and close nothing.
    const body = paragraphs([
      quoted(wordsOf(fix)),
      section("Evidence", quoted(proofOf(fix))),
      issue !== null && `Closes ${github.subjectOf(issue)}`,
    ]);
    const draft = { title: subjectOf(fix.message), body, draft: false, labels: [], reviewers: [] };
    urls.push((await pushAndPropose(git, place, await findTarget(git, place, fix), draft)).url);
  }
  return { line: urls.length > 0 ? `Opened ${urls.join(" and ")}` : "NOTHING: no fix was approved." };
};

export const offerReply = offering(async (fix) => ({
  summary: `A reply is ready (autoloop diff ${fix.runId})`,
  detail: paragraphs([
    `The reply:\n${wordsOf(fix)}`,
    proofOf(fix),
    `Approving sends the reply, and nothing else. To merge the fix: autoloop worktree merge ${fix.runId}`,
  ]),
}));

export const reply: Script = async (call) => {
  // Of several drafts for one person, the latest stands.
  const fix = (await approvedFixes(call)).at(-1);
  if (!fix) return { line: "NOTHING: no reply was approved." };
  const variables = { FEEDBACK_SUBJECT: fix.subject, FEEDBACK_REPLY_ID: fix.runId };
  shell(call.place, call.settings.command ?? "", `${wordsOf(fix)}\n`, variables);
  return { line: `Replied to ${fix.subject || "the feedback"}.` };
};

export const restart: Script = async ({ place, settings }) => ({
  line: `Restarted. ${shell(place, settings.command ?? "")
    .trim()
    .split("\n")
    .at(-1)}`,
});
