/** ops/delivery.json, as the base branch has it: a pull request cannot change the terms of its own delivery. */
import * as v from "valibot";
import { badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import type { GitHub } from "./github.js";

const FILE = "ops/delivery.json";

const text = v.pipe(v.string("must be text"), v.nonEmpty("must be text"));
const object = <T extends v.ObjectEntries>(entries: T) =>
  v.strictObject(entries, ({ expected, received }) =>
    expected === "never" ? "is not supported" : received === "undefined" ? "is missing" : "must be an object",
  );
/** An empty list asks for nothing. */
const unsupported = v.optional(v.strictTuple([], "is not supported"));
const holds = (test: (value: string) => unknown, message: string) =>
  v.pipe(
    text,
    v.check((value) => Boolean(orElse(false, () => test(value))), message),
  );

const SETTINGS = object({
  repo: v.optional(text),
  internal: v.optional(v.array(text, "must be a list"), []),
  admin_merge: unsupported,
  check: v.optional(object({ workflow: text, job: v.optional(text) })),
  ship: v.optional(object({ workflow: text })),
  review: v.optional(
    object({
      ...{ points: v.optional(text), status: v.optional(text, "agent-review") },
      ...{ xhigh: unsupported, command: unsupported, agents: unsupported, trusted: unsupported },
    }),
    {},
  ),
  health: v.optional(
    object({
      url: holds(
        (url) => /^https:$/.test(new URL(url).protocol) || new URL(url).hostname === "127.0.0.1",
        "must be an https URL",
      ),
      field: v.optional(text, "commit"),
      pattern: v.optional(holds(RegExp, "must be a regular expression"), "[0-9a-f]{7,40}"),
      require: v.optional(v.record(v.string(), v.unknown(), "must be an object"), {}),
    }),
  ),
});

export type DeliverySettings = v.InferOutput<typeof SETTINGS>;

/** Null if that commit or branch has no such file. */
export function fileAt(github: GitHub, ref: string, path: string): string | null {
  const address = `contents/${path.split("/").map(encodeURIComponent).join("/")}?ref=${encodeURIComponent(ref)}`;
  const { text, refusal } = github.request(address, ["--header", "Accept: application/vnd.github.raw"], [404]);
  return refusal ? null : text.replace(/^\uFEFF/, "");
}

export function deliverySettings(github: GitHub, ref: string): DeliverySettings {
  const schema = v.pipe(v.string(), v.parseJson(undefined, "is not JSON"), SETTINGS);
  const { success, output, issues } = v.safeParse(schema, fileAt(github, ref, FILE) ?? "{}");
  const refuse = (faults: string) => badInput("bad_delivery", `In ${FILE}, ${faults}.`, `Put that right on ${ref}.`);
  if (!success) {
    const faults = issues.map(
      (issue) => `${v.getDotPath(issue)?.replace(/\.\d+$/, "") ?? "the text"} ${issue.message}`,
    );
    throw refuse(faults.join("; "));
  }
  if (output.repo && output.repo.toLowerCase() !== github.repo.toLowerCase())
    throw refuse(`repo is not ${github.repo}`);
  return output;
}
