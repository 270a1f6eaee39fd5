import { placeOf } from "../../api/drive/options.js";
import { listSome, plural } from "../../core/format.js";
import { report } from "../output.js";
import type { Handler } from "../table.js";

const MOST_LINES = 30;

const here = () => placeOf({ cwd: "." });
const wiki = () => import("../../api/presets/wiki.js");
const pullRequest = () => import("../../api/presets/pull-request.js");

const some = (heading: string, items: string[]) =>
  items.length === 0
    ? []
    : [
        heading,
        ...items.slice(0, MOST_LINES).map((item) => `- ${item}`),
        ...(items.length > MOST_LINES ? [`- and ${items.length - MOST_LINES} more`] : []),
      ];

export const wikiPrepareCommand: Handler = async ([notes = ""], flags) =>
  report({ queue: (await wiki()).prepareWiki(notes, here()) }, flags, ({ queue }) => [
    `${plural(queue.length, "source")} in the queue.`,
  ]);

export const wikiCheckCommand: Handler = async ([notes], flags) => {
  const found = (await wiki()).wikiReport(notes, here());
  const ok = found.faults.length + found.pending.length === 0;
  report({ ok, ...found }, flags, ({ faults, pending, dead, pages }, paint) => {
    const skipped =
      dead.length > 0
        ? ` Skipped: ${listSome(
            dead.map(({ url, reason }) => `${url} (${reason})`),
            3,
          )}`
        : "";
    return [
      ...some("Sources to read. Each needs a page in sources/ with its URL as `resource`:", pending),
      ...some("Faults:", faults),
      ...(ok ? [`The wiki is valid, with ${plural(pages, "page")} beside its sources.${skipped}`] : []),
    ].map((line) => paint("plain", line));
  });
  return ok ? 0 : 1;
};

export const prPrepareCommand: Handler = async ([notes = ""], flags) =>
  report(await (await pullRequest()).preparePullRequest(notes, here()), flags, ({ branch, base, remote }, paint) => [
    paint("plain", `${branch} can be proposed for ${base} on ${remote}.`),
  ]);

export const prCheckCommand: Handler = async ([notes = ""], flags) =>
  report((await pullRequest()).readDraft(notes), flags, ({ title }, paint) => [paint("plain", title)]);

export const prPublishCommand: Handler = async ([notes = ""], flags) =>
  report(await (await pullRequest()).publishPullRequest(notes, here()), flags, ({ url }, paint) => [
    paint("plain", url),
  ]);
