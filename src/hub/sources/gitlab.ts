import { createHmac } from "node:crypto";
import { isSameSecret, sha256 } from "../secrets.js";
import { branchOf, type Delivery, fitted, headerOf, type Payload, payloadOf, type WebhookAdapter } from "./webhook.js";

const SIGNING_TOKEN = "whsec_";
const FRESH_SECONDS = 300;
const PRIVATE_PROJECT = "0";

export const gitlab: WebhookAdapter = (delivery) => {
  verify(delivery);
  const payload = payloadOf(delivery.body.toString());
  const { text, each } = payload;
  const own = (...keys: string[]) => text(...keys.map((key) => `object_attributes.${key}`));
  const kind = text("object_kind");
  const type = own("action") && kind !== "note" ? `${kind}.${own("action")}` : kind;
  const number = kind === "note" ? text("merge_request.iid", "issue.iid") : own("iid");
  const before = each("changes.labels.previous", "title");
  const added = each("changes.labels.current", "title").filter((label) => !before.includes(label));
  return [
    fitted({
      id: headerOf(delivery, "webhook-id") || headerOf(delivery, "idempotency-key") || sha256(delivery.body),
      type,
      subject: text("project.path_with_namespace") + (number && `#${number}`),
      summary: own("title") || text("commits.0.message", "merge_request.title", "issue.title"),
      detail: kind === "note" ? own("note") : own("description"),
      link: own("url") || text("project.web_url"),
      sender: { name: text("user.username", "user_username"), isTrusted: isTrusted(payload, type, added) },
      fields: {
        repository: text("project.path_with_namespace"),
        number,
        labels: ["labels", "issue.labels", "merge_request.labels"].flatMap((path) => each(path, "title")),
        label: added,
        branch: branchOf(own("source_branch", "ref") || text("merge_request.source_branch", "ref")),
        base: own("target_branch") || text("merge_request.target_branch"),
        commit: own("last_commit.id", "sha") || text("checkout_sha", "sha"),
        state: own("state"),
        conclusion: own("status") || text("build_status"),
      },
    }),
  ];
};

/** The secret picks the scheme, so that leaving a header out cannot pick the weaker one. */
function verify(delivery: Delivery): void {
  const { secret, body } = delivery;
  if (!secret.startsWith(SIGNING_TOKEN)) {
    if (isSameSecret(headerOf(delivery, "x-gitlab-token"), secret)) return;
    throw new Error("X-Gitlab-Token is missing, or is not this source's secret.");
  }
  const key = Buffer.from(secret.slice(SIGNING_TOKEN.length), "base64");
  const sentAt = headerOf(delivery, "webhook-timestamp");
  const signed = createHmac("sha256", key).update(`${headerOf(delivery, "webhook-id")}.${sentAt}.`);
  const expected = `v1,${signed.update(body).digest("base64")}`;
  const signatures = headerOf(delivery, "webhook-signature").split(" ", 10);
  if (key.length === 0 || !signatures.some((given) => isSameSecret(given, expected))) {
    throw new Error("webhook-signature is missing, or was not made with this source's signing token.");
  }
  if (!(Math.abs(Date.now() / 1000 - Number(sentAt)) <= FRESH_SECONDS)) {
    throw new Error(`webhook-timestamp is more than ${FRESH_SECONDS} seconds from this machine's clock.`);
  }
}

/** GitLab does not say what role a user has, so this goes by what they were able to do. */
function isTrusted({ text }: Payload, type: string, addedLabels: string[]): boolean {
  const isByAuthor = text("user.id") === text("object_attributes.author_id");
  // Service Desk turns anyone's email into an issue or a comment by this user.
  if (text("user.username") === "support-bot") return false;
  if (text("project.visibility_level") === PRIVATE_PROJECT) return true;
  if (type === "pipeline") return text("merge_request.source_project_id") === text("merge_request.target_project_id");
  if (type.endsWith(".update")) return addedLabels.length > 0 && !isByAuthor;
  return /^(push|tag_push|release|deployment|merge_request\.merge)$/.test(type);
}
