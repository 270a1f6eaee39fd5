import { createHmac } from "node:crypto";
import { isSameSecret, sha256 } from "../secrets.js";
import { branchOf, fitted, headerOf, type Payload, payloadOf, type WebhookAdapter } from "./webhook.js";

const INSIDERS = /^(OWNER|MEMBER|COLLABORATOR)$/;

/** What only someone with access can do to another person's issue, pull request or comment. */
const MODERATING =
  /^((un)?(labeled|assigned|locked|pinned)|(de)?milestoned|closed|reopened|edited|deleted|transferred|dismissed|review_requested|ready_for_review|auto_merge_enabled|enqueued)$/;

/** Events that nobody outside the repository can cause. */
const FROM_INSIDE =
  /^(push|create|delete|release|label|milestone|package|schedule|merge_group|deployment(_status)?|(workflow|repository)_dispatch|(dependabot|repository_vulnerability)_alert)$/;

export const github: WebhookAdapter = (delivery) => {
  const { body, secret } = delivery;
  const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  if (!isSameSecret(headerOf(delivery, "x-hub-signature-256"), signature)) {
    throw new Error("X-Hub-Signature-256 is missing, or was not made with this source's secret.");
  }
  const raw = body.toString();
  const payload = payloadOf(raw.startsWith("payload=") ? (new URLSearchParams(raw).get("payload") ?? "") : raw);
  const kind = headerOf(delivery, "x-github-event");
  if (kind === "ping") return [];
  const { text, each, has } = payload;
  const topic = ["pull_request", "issue", "discussion"].find(has) ?? "";
  const words = ["comment", "review"].find(has) ?? topic;
  const object = topic || kind;
  const action = text("action");
  const number = text(`${topic}.number`);
  const isTag = text("ref_type") === "tag" || text("ref").startsWith("refs/tags/");
  const event = fitted({
    id: headerOf(delivery, "x-github-delivery"),
    type: action ? `${kind}.${action}` : kind,
    subject: text("repository.full_name") + (number && `#${number}`),
    summary: text("comment.body", `${topic}.title`, "head_commit.message", `${object}.name`),
    detail: text(`${words}.body`, `${object}.body`),
    link: text(`${words}.html_url`, `${object}.html_url`, "repository.html_url"),
    sender: { name: text("sender.login"), isTrusted: isTrusted(payload, kind, words) },
    fields: {
      repository: text("repository.full_name"),
      number,
      author: text(`${words}.user.login`),
      association: text(`${words}.author_association`),
      labels: each(`${topic}.labels`, "name"),
      label: text("label.name"),
      assignees: each(`${topic}.assignees`, "login"),
      branch: isTag
        ? ""
        : branchOf(text("pull_request.head.ref", `${kind}.head_branch`, "check_run.check_suite.head_branch", "ref")),
      base: text("pull_request.base.ref"),
      tag: isTag ? text("ref").replace(/^refs\/tags\//, "") : text("release.tag_name"),
      commit: text("pull_request.head.sha", `${kind}.head_sha`, "after", "sha"),
      state: text("review.state", `${object}.state`, "state"),
      draft: text("pull_request.draft"),
      merged: text("pull_request.merged"),
      workflow: text("workflow_run.name", "workflow_job.workflow_name"),
      conclusion: text(`${kind}.conclusion`),
    },
  });
  // The delivery's id is not signed. A body that holds someone's words holds their time too, so it never rightly repeats.
  return [words ? { ...event, bodyHash: sha256(body) } : event];
};

/** The signature proves that GitHub sent it. This is about the person. */
function isTrusted({ text }: Payload, kind: string, words: string): boolean {
  if (words) {
    const action = text("action");
    if (action === "closed" && text("pull_request.merged") === "true") return true;
    const isInsider = INSIDERS.test(text(`${words}.author_association`));
    // An issue form sets labels in its author's name, and a bot labels whatever comes in: neither vouches for a stranger.
    if (text("sender.login") === text(`${words}.user.login`)) return isInsider;
    return MODERATING.test(action) && (isInsider || text("sender.type") !== "Bot");
  }
  if (kind !== "workflow_run") return FROM_INSIDE.test(kind);
  const cause = text("workflow_run.event");
  const isOwnCode = text("workflow_run.head_repository.full_name") === text("repository.full_name");
  return isOwnCode && (cause === "pull_request" || FROM_INSIDE.test(cause));
}
