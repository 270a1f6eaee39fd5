import { createHmac } from "node:crypto";
import examples from "@octokit/webhooks-examples" with { type: "json" };
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { readIncoming } from "../../src/core/incoming.js";
import { github } from "../../src/hub/sources/github.js";
import { gitlab } from "../../src/hub/sources/gitlab.js";
import { Malformed } from "../../src/hub/sources/webhook.js";

function fromGithub(kind: string, payload: unknown) {
  const body = Buffer.from(JSON.stringify(payload));
  const signature = `sha256=${createHmac("sha256", "s").update(body).digest("hex")}`;
  const headers = { "x-github-event": kind, "x-github-delivery": "d", "x-hub-signature-256": signature };
  return github({ headers, body, secret: "s" })[0];
}

const fromGitlab = (payload: unknown, headers = {}) =>
  gitlab({
    headers: { "x-gitlab-token": "s", ...headers },
    body: Buffer.from(JSON.stringify(payload)),
    secret: "s",
  })[0];

const example = (kind: string, action?: string) =>
  structuredClone(examples.find(({ name }) => name === kind).examples.find((payload) => payload.action === action));

const isWithinLimits = ({ sender: _sender, fields: _fields, bodyHash: _bodyHash, ...event }) =>
  expect(readIncoming(event)).toEqual(event);

describe("GitHub", () => {
  test("passes the published signature, and no other", () => {
    const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    const read = (given?: string) => () =>
      github({
        headers: { "x-hub-signature-256": given },
        body: Buffer.from("Hello, World!"),
        secret: "It's a Secret to Everybody",
      });
    expect(read(signature)).toThrow("not JSON");
    for (const wrong of [undefined, "", "sha256=", `${signature}0`, signature.replace("7", "8")]) {
      expect(read(wrong)).toThrow("X-Hub-Signature-256");
    }
  });

  test("reads every real payload into an event within the limits", () => {
    for (const { name, examples: payloads } of examples.filter(({ name }) => name !== "ping")) {
      for (const payload of payloads) {
        const event = fromGithub(name, payload);
        const number = (payload.pull_request ?? payload.issue ?? payload.discussion)?.number;
        isWithinLimits(event);
        expect(event.type).toBe([name, payload.action].filter(Boolean).join("."));
        expect(event.subject).toBe([payload.repository?.full_name, number].filter(Boolean).join("#"));
        expect(event.sender.name).toBe(payload.sender?.login ?? "");
      }
    }
  });

  test("gives filters their fields", () => {
    expect(fromGithub("issues", example("issues", "labeled"))).toMatchObject({
      summary: "Spelling error in the README file",
      link: "https://github.com/Codertocat/Hello-World/issues/1",
      fields: { sender: "Codertocat", repository: "Codertocat/Hello-World", label: "bug", labels: ["bug"] },
    });
    expect(fromGithub("pull_request", example("pull_request", "opened")).fields).toMatchObject({
      branch: "changes",
      base: "master",
      draft: "false",
    });
    expect(fromGithub("check_suite", example("check_suite", "completed")).fields.conclusion).toBe("success");
    expect(fromGithub("push", { ref: "refs/heads/fix/a" }).fields).toEqual({ branch: "fix/a" });
    expect(fromGithub("push", { ref: "refs/tags/v1" }).fields).toEqual({ tag: "v1" });
  });

  const by = (login: string, author_association: string) => ({ user: { login }, author_association });
  const [stranger, member] = [by("stranger", "NONE"), by("member", "MEMBER")];
  const run = (event: string, from: string) => ({
    repository: { full_name: "us/app" },
    workflow_run: { event, head_repository: { full_name: from } },
  });
  test.for([
    [true, "a member's issue", "issues.opened", "member", { issue: member }],
    [false, "a stranger's issue", "issues.opened", "stranger", { issue: stranger }],
    [false, "a past contributor's issue", "issues.opened", "once", { issue: by("once", "CONTRIBUTOR") }],
    [true, "a member's comment to a stranger", "issue_comment.created", "member", { issue: stranger, comment: member }],
    [false, "a stranger's comment", "issue_comment.created", "stranger", { issue: member, comment: stranger }],
    [
      false,
      "a stranger's review",
      "pull_request_review.submitted",
      "stranger",
      { pull_request: member, review: stranger },
    ],
    [true, "a member's label on a stranger's issue", "issues.labeled", "member", { issue: stranger }],
    [false, "a label from an issue form", "issues.labeled", "stranger", { issue: stranger }],
    [false, "a bot's label on a stranger's issue", "issues.labeled", "triage[bot]", { issue: stranger }],
    [true, "a bot's label on a member's issue", "issues.labeled", "triage[bot]", { issue: member }],
    [false, "a stranger's edit", "issues.edited", "stranger", { issue: stranger }],
    [
      false,
      "a stranger's push to a member's request",
      "pull_request.synchronize",
      "stranger",
      { pull_request: member },
    ],
    [true, "a merge", "pull_request.closed", "private", { pull_request: { ...by("private", "NONE"), merged: true } }],
    [true, "a push", "push", "member", {}],
    [false, "a stranger's issue under another header", "push", "stranger", { issue: stranger }],
    [false, "a star", "star.created", "stranger", {}],
    [true, "a workflow on our code", "workflow_run.completed", "member", run("push", "us/app")],
    [false, "a workflow on a fork's", "workflow_run.completed", "stranger", run("pull_request", "them/app")],
    [false, "a workflow that a comment began", "workflow_run.completed", "stranger", run("issue_comment", "us/app")],
  ])("F44: trust is %s for %s", ([isTrusted, , type, login, payload]) => {
    const [kind, action] = type.split(".");
    const sender = { login, type: login.endsWith("[bot]") ? "Bot" : "User" };
    expect(fromGithub(kind, { action, sender, ...payload }).sender).toEqual({ name: login, isTrusted });
  });
});

describe("GitLab", () => {
  const project = { path_with_namespace: "us/app", web_url: "https://gitlab.example/us/app", visibility_level: 20 };
  const user = { id: 1, username: "someone" };
  const issue = { iid: 7, title: "Broken", description: "Very.", url: "https://gitlab.example/7", author_id: 1 };
  const opened = { object_kind: "issue", project, user, object_attributes: { ...issue, action: "open" } };

  test("reads an issue, a note and a push", () => {
    expect(fromGitlab({ ...opened, labels: [{ title: "bug" }] }, { "idempotency-key": "k" })).toMatchObject({
      ...{ id: "k", type: "issue.open", subject: "us/app#7", summary: "Broken", detail: "Very.", link: issue.url },
      fields: { labels: ["bug"], sender: "someone" },
    });
    const note = { object_kind: "note", project, issue, object_attributes: { note: "Still.", action: "create" } };
    expect(fromGitlab(note)).toMatchObject({
      type: "note",
      subject: "us/app#7",
      detail: "Still.",
      link: project.web_url,
    });
    expect(
      fromGitlab({ object_kind: "push", project, ref: "refs/heads/main", commits: [{ message: "Fix" }] }),
    ).toMatchObject({
      id: expect.stringMatching(/^[0-9a-f]{64}$/),
      summary: "Fix",
      fields: { branch: "main" },
    });
  });

  const labelled = {
    ...opened,
    object_attributes: { ...issue, action: "update" },
    changes: { labels: { previous: [], current: [{ title: "fix" }] } },
  };
  const inPrivate = { ...opened, project: { ...project, visibility_level: 0 } };
  test.for([
    [false, "an issue of a public project", opened],
    [true, "an issue of a private one", inPrivate],
    [false, "an issue by email", { ...inPrivate, user: { id: 9, username: "support-bot" } }],
    [true, "a label from someone else", { ...labelled, user: { id: 2, username: "member" } }],
    [false, "a label from its author", labelled],
    [true, "a push", { object_kind: "push", project }],
    [true, "a branch's pipeline", { object_kind: "pipeline", project }],
    [
      false,
      "a fork's",
      { object_kind: "pipeline", project, merge_request: { source_project_id: 2, target_project_id: 1 } },
    ],
  ])("F44: trust is %s for %s", ([isTrusted, , payload]) => {
    expect(fromGitlab(payload).sender.isTrusted).toBe(isTrusted);
  });

  test("takes a signing token's fresh signature, and never the token in its place", ({ onTestFinished }) => {
    const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
    const signature = "v1,old v1,bjtN0M6J9iC7WTQ7gHLtC68l2VCFvkXpmF6HvtRoCis=";
    const signed = { "webhook-id": "m1", "webhook-timestamp": "1700000000", "webhook-signature": signature };
    const read = (headers) => () => gitlab({ headers, body: Buffer.from("{}"), secret });
    expect(read(signed)).toThrow("webhook-timestamp");
    onTestFinished(() => vi.useRealTimers());
    vi.setSystemTime(1_700_000_100_000);
    expect(read(signed)).toThrow("does not name its kind");
    expect(read({ ...signed, "webhook-id": "m2" })).toThrow("webhook-signature");
    expect(read({ "x-gitlab-token": secret })).toThrow("webhook-signature");
    expect(() => fromGitlab(opened, { "x-gitlab-token": "t" })).toThrow("X-Gitlab-Token");
  });
});

test("a signed payload of any shape is an event within the limits, or is called malformed", async () => {
  const long = fc.string({ unit: "binary", maxLength: 5_000, size: "max" });
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), long);
  const keys = ["action", "title", "body", "number", "iid", "labels", "html_url", "url", "full_name", "login", "note"];
  const part = fc.oneof(odd, fc.dictionary(fc.constantFrom(...keys), odd, { maxKeys: 3 }));
  const tops = ["action", "issue", "comment", "repository", "sender", "ref", "object_kind", "object_attributes"];
  await fc.assert(
    fc.property(fc.oneof(odd, fc.dictionary(fc.constantFrom(...tops), part, { maxKeys: 4 })), (payload) => {
      for (const read of [() => fromGithub("issues", payload), () => fromGitlab(payload)]) {
        try {
          isWithinLimits(read());
        } catch (error) {
          if (!(error instanceof Malformed)) throw error;
        }
      }
    }),
    { seed: 5, numRuns: 150 },
  );
});
