/** The rule for "done". */
import type { Ending, Fact } from "./events.js";
import { type Audit, type CheckResult, type Claim, type Refusal, type Review, sameFailure } from "./evidence.js";
import { metricShortfall } from "./metric.js";
import { blockingTasks } from "./notebook.js";
import { activePreset } from "./routing.js";
import type { RunState } from "./state.js";

export type Judgement =
  { next: "check" | "audit" | "review" } | { next: "refuse"; refusal: Refusal } | { next: "end"; ending: Ending };

const MOST_REJECTIONS = 3;
const MOST_SPOILED_REVIEWS = 1;
/** The agent is told after three identical failures, and has one more try before a reviewer looks. */
export const REPEATS_BEFORE_WARNING = 3;

const refuse = (refusal: Refusal): Judgement => ({ next: "refuse", refusal });

const needsReview = (stopReason: Ending["stopReason"], detail: string): Judgement => ({
  next: "end",
  ending: { outcome: "needs_review", stopReason, detail },
});

/** The next piece of evidence that a claim needs, or what the evidence adds up to. */
export function judge(state: RunState, claim: Claim): Judgement {
  const { spec } = state;
  const { check, audit, review } = claim;
  if (state.hasUnseenGuidance) return refuse({ reason: "new_guidance" });
  if (blockingTasks(state.notebook).length > 0) return refuse({ reason: "open_tasks" });
  const unchanged = claim.tree === state.baseTree;
  if (spec.item && state.last?.replanned && (unchanged || !spec.landing)) {
    return {
      next: "end",
      ending: { outcome: "unverified", stopReason: "completed", detail: "It changed only the plan." },
    };
  }
  if (spec.check && !check) return { next: "check" };
  if (check && !suffices(state, check)) return judgeFailing(state, claim, check);
  if (spec.item && spec.review === "off" && unchanged && state.merges === 0) return refuse({ reason: "no_change" });
  if (!audit) return { next: "audit" };
  if (audit.violations?.length) return refuse({ reason: "scan_failed", violations: audit.violations });
  if (changedNoCode(state, claim)) return accept(state, claim, audit);

  const weakened = audit.weakenings.length > 0;
  if (weakened && !state.warnedOfWeakening) return refuse({ reason: "tests_weakened", audit });
  const weakening = `The check passes only with weaker tests: ${audit.weakenings.join("; ")}.`;
  if (spec.review === "off") {
    if (weakened) return needsReview("tests_weakened", weakening);
    if (audit.originals !== "failed") return accept(state, claim, audit);
    return needsReview("tests_weakened", "The original tests fail on the new code, and no reviewer saw their edits.");
  }

  if (spec.item && spec.review === "auto" && isIntact(audit) && wentGreen(state, claim))
    return accept(state, claim, audit);

  if (!review && claim.spoiledReviews <= MOST_SPOILED_REVIEWS) return { next: "review" };
  if (weakened && !(review?.approved && quotesGoal(review, spec.goal))) return needsReview("tests_weakened", weakening);
  if (!review)
    return needsReview(
      "review_unknown",
      "Two reviews in a row gave no usable verdict. An agent that cannot give one needs --review off.",
    );
  if (review.approved) return accept(state, claim, audit);
  if (state.rejections < MOST_REJECTIONS) return refuse({ reason: "review_rejected", findings: review.findings });
  return needsReview("review_rejected", `The reviewer rejected the work four times. Still open: ${review.findings}`);
}

const isIntact = ({ weakenings, originals }: Audit) =>
  weakenings.length === 0 && (originals === "untouched" || originals === "passed");

/** A preset that does not say what it is for, and has changed no file, leaves a reviewer nothing to judge. */
const changedNoCode = (state: RunState, { tree }: Claim) =>
  activePreset(state)?.category === null && tree === state.baseTree && state.spec.review !== "each" && !state.spec.item;

/**
 * A role's approval stands in for the review, unless there are edits to tests that only a reviewer is shown.
 * Where nobody has changed anything, the role that ought to have would be approving itself.
 */
export function afterAudit({ claim, flow: { vouched }, spec, baseTree }: RunState, audit: Audit): Claim | null {
  if (!claim) return null;
  const isAskedFor = spec.review === "each" || (spec.review === "auto" && spec.lineup?.reviewer);
  const stands = vouched?.tree === claim.tree && claim.tree !== baseTree && isIntact(audit) && !isAskedFor;
  return { ...claim, audit, review: stands ? { approved: true, findings: vouched.findings } : claim.review };
}

/** A goal needs a green check. A plan item needs its own commands green, and the rest no worse. */
function suffices({ spec: { item, check: own } }: RunState, check: CheckResult): boolean {
  if (own?.isBorrowed) return holds(check, [], false);
  return item ? holds(check, item.verify, item.testFirst) : check.status === "passed";
}

/** Whether all that passed before still passes, and each of `required` does. */
export function holds(check: CheckResult, required: string[], mayAddFailingTests: boolean): boolean {
  const failing = check.parts.filter(({ status }) => status !== "passed");
  if (failing.some(({ command, status }) => status === "timeout" || required.includes(command))) return false;
  return (
    check.newFailures === 0 || (check.regressions === 0 && (mayAddFailingTests || check.onlyTestsChanged === true))
  );
}

/** No review overrides a failing check. At most it hands the run to a person, when the failures were there before. */
function judgeFailing(state: RunState, claim: Claim, check: CheckResult): Judgement {
  const { spec, baseline, failing } = state;
  const inherited =
    !spec.item &&
    spec.check?.source === "detected" &&
    check.status === baseline?.status &&
    check.newFailures === 0 &&
    check.exitCode === baseline.exitCode;
  const insists =
    failing !== null &&
    sameFailure(check, failing.check) &&
    (!state.last?.changed || failing.times === REPEATS_BEFORE_WARNING);
  if (inherited && insists && changedNoCode(state, claim)) {
    const advice = "If this preset is not meant to change code, put <!-- category: planning --> in its harness.md.";
    return needsReview(
      "check_red_at_start",
      `No file changed, and the check fails as it did before the run. ${advice}`,
    );
  }
  const worthAsking = claim.tree !== state.baseTree && claim.tree !== state.unexcusedTree && spec.review !== "off";
  if (inherited && insists && worthAsking) {
    if (!claim.review && claim.spoiledReviews <= MOST_SPOILED_REVIEWS) return { next: "review" };
    if (claim.review?.approved) {
      const detail = "The reviewer finds the goal met, but the check still fails as it did before the run.";
      return needsReview("check_red_at_start", detail);
    }
  }
  return refuse({ reason: "check_failed", check });
}

function accept(state: RunState, claim: Claim, audit: Audit): Judgement {
  const shortfall = metricShortfall(state);
  if (shortfall?.isWorse) return needsReview("metric_worse", shortfall.detail);
  const missing = shortfall?.detail ?? missingEvidence(state, claim, audit);
  const turned = state.baseline?.status === "passed" ? "new tests" : "it";
  const grounds = [
    wentGreen(state, claim) && `${turned} went from red to green`,
    claim.review && "a reviewer approved",
  ];
  const detail = missing ?? `The check passes on the final tree: ${grounds.filter(Boolean).join(" and ")}.`;
  const stopReason = state.flow.completed ?? "completed";
  return { next: "end", ending: { outcome: missing ? "unverified" : "verified", stopReason, detail } };
}

function missingEvidence(state: RunState, claim: Claim, audit: Audit): string | null {
  if (!claim.check && claim.review) return "A reviewer approved the work. There is no check that could prove it.";
  if (!claim.check) return "The agent finished, but there is no check to prove its work.";
  if (claim.check.status !== "passed") return "The check still fails, but all that passed before still passes.";
  if (isHollow(state, claim.check) && !wentGreen(state, claim)) return "The check passes, but it ran no tests.";
  if (claim.review) return null;
  if (audit.originals === "unrunnable") return "The check passes, but tests were edited and the originals cannot run.";
  return wentGreen(state, claim) ? null : "The check passes, but no change turned it green, and no reviewer looked.";
}

/** A check that the user named may prove something else, but a detected one was taken for its tests. */
export const isHollow = ({ spec }: RunState, check: Pick<CheckResult, "ranNoTests">) =>
  check.ranNoTests && spec.check?.source === "detected";

function wentGreen({ baseline, baseTree }: RunState, { audit, check, tree }: Claim): boolean {
  const passed = check?.parts.filter(({ status }) => status === "passed") ?? [];
  const wasRed = (command: string) =>
    baseline?.parts.some((part) => part.command === command && part.status === "failed");
  return Boolean(audit?.proof) || (tree !== baseTree && passed.some(({ command }) => wasRed(command)));
}

/** The check both failed and passed on one tree. */
export const isFlaky = ({ claim, baseline, baseTree }: RunState) =>
  claim?.check?.status === "passed" &&
  (claim.firstFailure !== null || (baseline?.status === "failed" && claim.tree === baseTree));

const TAKES_AWAY = /\b(remov|delet|drop|skip|disabl|replac|renam|retir|deprecat|migrat|rewrit|strip|rid\b|no longer)/;

/**
 * Whether the reviewer cites words of the goal as requiring weaker tests. Reviewers restate the goal as a matter of
 * course, so the words must either speak of taking something away, or follow the "Required by:" that is asked for.
 */
export function quotesGoal({ findings }: Pick<Review, "findings">, goal: string): boolean {
  const words = (text: string) => text.toLowerCase().match(/\p{sc=Han}|[\p{L}\p{N}]+/gu) ?? [];
  const [said, goalWords] = [words(findings), words(goal)];
  const goalText = ` ${goalWords.join(" ")} `;
  const run = Math.min(5, goalWords.length);
  const quotations = (findings.match(/".+?"|“.+?”|‘.+?’|«.+?»|「.+?」|`.+?`|\B'.+?'\B/gs) ?? []).map(words);
  const runs = said.map((_, at) => said.slice(at, at + run)).filter(({ length }) => length === run);
  const cited = [said, ...quotations, ...runs]
    .filter(({ length }) => length >= Math.max(1, Math.min(2, goalWords.length)))
    .map((quote) => quote.join(" "))
    .filter((quote) => goalText.includes(` ${quote} `));
  return cited.some((quote) => /\brequired by\b/i.test(findings) || TAKES_AWAY.test(quote));
}

export function afterCheck(
  state: RunState,
  { result, tree, rewrote }: Fact & { type: "check.ended" },
): Partial<RunState> {
  const { claim, baseline, failing } = state;
  if (claim === null) return {};
  // A check that edits the code, as a formatter does, has passed some other tree than the one that is left.
  if (rewrote && result.status === "passed" && !claim.rechecked) return { claim: { ...claim, tree, rechecked: true } };
  const foreseen =
    sameFailure(result, failing?.check ?? null) || (baseline?.status === "failed" && !result.newFailures);
  if (result.status === "failed" && !foreseen && !suffices(state, result) && !claim.firstFailure)
    return { claim: { ...claim, firstFailure: result } };
  const fewerFailures = result.failedCount > 0 && result.failedCount < ((failing?.check ?? baseline)?.failedCount ?? 0);
  return { claim: { ...claim, check: result }, ...(fewerFailures && { roundsWithoutProgress: 0 }) };
}

/** The other refusals follow from what someone else did meanwhile, or from bookkeeping. */
const AGAINST_THE_WORK: Refusal["reason"][] = [
  "check_failed",
  "tests_weakened",
  "review_rejected",
  "scan_failed",
  "no_change",
];

export function afterRefusal(state: RunState, refusal: Refusal): Partial<RunState> {
  const failedClaims = state.failedClaims + (AGAINST_THE_WORK.includes(refusal.reason) ? 1 : 0);
  const refused = { claim: null, refusal, failing: null, failedClaims };
  switch (refusal.reason) {
    case "check_failed": {
      const { check } = refusal;
      const times = state.failing && sameFailure(check, state.failing.check) ? state.failing.times + 1 : 1;
      const reviewed = state.claim?.review || state.claim?.spoiledReviews;
      return { ...refused, failing: { check, times }, ...(reviewed && { unexcusedTree: state.claim?.tree }) };
    }
    case "tests_weakened":
      return { ...refused, warnedOfWeakening: true };
    case "review_rejected":
      return { ...refused, rejections: state.rejections + 1 };
    case "plan_moved":
      return { ...refused, accepted: null, midLanding: false };
    case "no_change":
    case "scan_failed":
    case "open_tasks":
    case "merged_check_failed":
      return refused;
    case "new_guidance":
      return { claim: null, refusal, roundsWithoutProgress: 0 };
  }
}
