/** Whether pages make a wiki in the Open Knowledge Format that accounts for every source of a queue. */
import { posix } from "node:path";
import MarkdownIt from "markdown-it";
import * as v from "valibot";
import { AutoloopError } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { readFields, splitFrontMatter } from "../../host/front-matter.js";

export type WikiReport = {
  /** Each names its file and what to do. */
  faults: string[];
  /** Queued sources with no page yet. */
  pending: string[];
  /** Queued sources that were given up on. */
  dead: { url: string; reason: string }[];
  pages: number;
};

const text = v.pipe(v.string(), v.trim(), v.nonEmpty());
const time = v.pipe(v.string(), v.regex(/^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?$/i));
const deed = v.looseObject({ by: text, at: v.optional(time) });
const source = v.looseObject({ resource: text, id: v.optional(v.pipe(v.union([text, v.number()]), v.toString())) });
/** Wikis from before the format had `sources` give the path of a capture. */
const capture = v.pipe(
  v.string(),
  v.includes("sources/clean/"),
  v.transform((path) => ({ resource: path.replace(/^.*?sources\//, "/sources/"), id: undefined })),
);

const CONCEPT = v.looseObject({
  type: text,
  title: v.optional(text),
  description: v.optional(text),
  resource: v.optional(text),
  tags: v.optional(v.array(text)),
  status: v.optional(v.picklist(["draft", "stable", "deprecated"])),
  generated: v.optional(deed),
  verified: v.optional(v.union([v.array(deed), deed])),
  sources: v.optional(v.array(v.union([source, capture])), []),
});

const WANTED = {
  type: "given, such as `type: concept`",
  title: "text",
  description: "text",
  resource: "a URL",
  tags: "a list of words",
  status: "draft, stable or deprecated",
  generated: "{by: tool/version, at: 2026-01-31T09:00:00Z}",
  verified: "a list of {by, at}",
  sources: "a list of {id: name, resource: URL}",
};

const ROOT_INDEX = v.nullable(v.looseObject({ okf_version: v.optional(v.string()), type: v.optional(v.never()) }));

type Page = { path: string; body: string; links: string[] };
type Concept = Page & { fields: v.InferOutput<typeof CONCEPT> };

// Without "reference", a footnote's definition stays text and its links are seen.
const markdown = new MarkdownIt("commonmark").disable("reference");

/** Other Markdown is for people and agents who work in the folder, or is a raw capture. */
export const isPage = (path: string) => /^(?!(README|AGENTS|CLAUDE)\.md$|sources\/raw\/).*\.md$/.test(path);

const isRecord = ({ path }: Page) => path.startsWith("sources/");

/** `files` are all of the wiki's, from its top. `read` gives null for one that is not UTF-8. */
export function checkWiki(files: string[], read: (path: string) => string | null, queue: string[]): WikiReport {
  const faults: string[] = [];
  const concepts: Concept[] = [];
  const indexed = new Set<string>();
  const present = new Set(
    files.flatMap((path) => path.split("/").map((_, at, parts) => parts.slice(0, at + 1).join("/"))),
  );
  for (const path of files.filter(isPage)) {
    const fault = (what: string) => faults.push(`${path}: ${what}`);
    try {
      const content = read(path);
      if (content === null) {
        fault("save it as UTF-8.");
        continue;
      }
      const { fields, body } = splitFrontMatter(content, path);
      const { links, prose, dates } = outline(body, path);
      const name = posix.basename(path);
      // A capture is somebody else's text, links and all.
      const isOwnText = !path.startsWith("sources/clean/");
      for (const link of isOwnText ? links : [])
        if (link !== "." && !present.has(link)) fault(`it links to ${link}, which is not in the wiki. Mend the link.`);
      if (isOwnText && /\[\[[^\][\n]+\]\]/.test(prose)) fault("[[wikilinks]] are not links. Write [Title](path.md).");

      if (path === "index.md") readFields(ROOT_INDEX, fields, path, { okf_version: "in quotes", type: "left out" });
      else if (name === "index.md" || name === "log.md") {
        if (fields) fault("remove its front matter.");
      } else {
        const concept = { path, body, links, fields: readFields(CONCEPT, fields ?? {}, path, WANTED) };
        concepts.push(concept);
        if (isOwnText) conceptFaults(concept, prose).forEach(fault);
      }
      if (name === "index.md") for (const link of links) indexed.add(link);
      if (name === "log.md" && !isLog(dates)) fault("each of its ## headings must be YYYY-MM-DD alone, newest first.");
    } catch (error) {
      if (!(error instanceof AutoloopError)) throw error;
      faults.push(error.message);
    }
  }

  for (const { path } of concepts.filter((page) => !indexed.has(page.path) && page.fields.type !== "dead"))
    faults.push(`${path}: list it in index.md, as * [Title](${encodeURI(path)}) - description`);
  const knowledge = concepts.filter((page) => !isRecord(page));
  if (knowledge.length === 0) faults.push("The wiki is empty: it has no page outside sources/.");
  const { unused, ...sources } = account(queue, concepts.filter(isRecord), knowledge);
  return { faults: [...faults, ...unused], ...sources, pages: knowledge.length };
}

/** Where a link leads, from the wiki's top. */
function target(link: string, from: string): string {
  const encoded = link.replace(/[#?].*/, "");
  const path = orElse(encoded, () => decodeURIComponent(encoded));
  return path === "" ? from : posix.join(path.startsWith("/") ? "." : posix.dirname(from), path).replace(/\/$/, "");
}

function outline(body: string, path: string) {
  const blocks = markdown.parse(body, {});
  const inline = blocks.flatMap(({ children }) => children ?? []);
  return {
    links: inline
      .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
      .map(String)
      .filter((link) => !/^([a-z][a-z\d+.-]*:|\/\/)/i.test(link))
      .map((link) => target(link, path)),
    prose: inline.map(({ type, content }) => (type === "text" ? content : "\n")).join(""),
    dates: blocks.flatMap(({ tag, nesting }, at) =>
      tag === "h2" && nesting === 1 ? [blocks[at + 1]?.content ?? ""] : [],
    ),
  };
}

const isLog = (dates: string[]) =>
  dates.every((date, at) => /^\d{4}-\d\d-\d\d$/.test(date) && date <= (dates[at - 1] ?? date));

function conceptFaults(page: Concept, prose: string): string[] {
  if (page.fields.type === "dead") return page.fields.description ? [] : ["give the reason as its `description`."];
  if (page.body.replace(/^#+ .*/gm, "").trim() === "") return ["it says nothing. Write it, or delete it."];
  const cited = new Set(Array.from(prose.matchAll(/\[\^([^\][\s]+)\]/g), ([, id]) => id));
  for (const { id } of page.fields.sources) cited.delete(id);
  return [...cited].map((id) => `it cites [^${id}], so its \`sources\` needs {id: ${id}, resource: URL}.`);
}

const comparable = (url: string) => (URL.parse(url)?.href ?? url).replace(/\/$/, "");

/** A source is dealt with once some page draws on it, or its record says why none can. */
function account(queue: string[], records: Concept[], knowledge: Concept[]) {
  const cited = new Set(
    knowledge.flatMap(({ path, fields }) =>
      fields.sources.map(({ resource }) => (URL.canParse(resource) ? comparable(resource) : target(resource, path))),
    ),
  );
  // Older wikis have the URL under another key.
  const recordOf = new Map(
    records.flatMap((record) =>
      (record.fields.resource ? [record.fields.resource] : Object.values(record.fields)).map(
        (value) => [comparable(String(value)), record] as const,
      ),
    ),
  );
  const found: Pick<WikiReport, "pending" | "dead"> & { unused: string[] } = { pending: [], dead: [], unused: [] };
  for (const url of queue) {
    const record = recordOf.get(comparable(url));
    if (!record) found.pending.push(url);
    else if (record.fields.type === "dead") found.dead.push({ url, reason: record.fields.description ?? "" });
    else if (!cited.has(comparable(url)) && !cited.has(record.path))
      found.unused.push(
        `${record.path}: no page has ${url} in its \`sources\`. Draw on it, or mark it \`type: dead\`.`,
      );
  }
  return found;
}
