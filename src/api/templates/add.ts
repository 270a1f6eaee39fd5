/** `rules add`: a template from templates/rules/, filled in and merged into rules.json. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { resolveAgent, SHELL } from "../../agents/resolve.js";
import { adapterOf } from "../../agents/table.js";
import type { AgentSpec } from "../../core/spec.js";
import { readEditedOrEmpty, saveEdited } from "../../host/edited.js";
import { badInput } from "../../host/errors.js";
import { privateDir } from "../../host/home.js";
import { packageFile } from "../../host/package.js";
import { findProgram } from "../../host/path.js";
import { didYouMean } from "../../host/suggest.js";
import { rulesPath } from "../../hub/config.js";
import { BrokenRules, parseRules, readRules } from "../../hub/rules/file.js";
import { readConfig } from "../../workflows/config.js";
import { detectCheck } from "../../workspace/checks/detect.js";
import { Git } from "../../workspace/git.js";
import { findCheckout } from "../../workspace/repository.js";
import { type Place, type PlaceOptions, personsPlace } from "../drive/options.js";
import { addTo } from "./json-edit.js";
import { pairsOf } from "./script.js";

/** A setting with no `default` is worked out, or else required. */
type Setting = { value: string; help: string; default?: string; pattern?: string };

/** A part of rules.json with `{{setting}}` in its strings. An agent with no `use` is the user's, and a `prompt` names a file. */
type Fragment = {
  sources?: Record<string, object>;
  agents: Record<string, { use?: string; access?: string }>;
  rules: { name: string; prompt?: string }[];
};

type Template = {
  summary: string;
  needs?: ("git" | "gh")[];
  settings: Record<string, Setting>;
  /** What happens once it is added. */
  next: string[];
  adds: Fragment;
};

export type AddTemplateOptions = PlaceOptions & { agent?: string; model?: string; set?: string[] };

const NAME: Setting = { value: "NAME", help: "what its rules' names start with", pattern: "^[a-z][a-z0-9-]{0,39}$" };

const templateFile = (...path: string[]) => packageFile("templates", "rules", ...path);

function readTemplate(name: string): Template {
  const names = readdirSync(templateFile());
  if (!names.includes(name)) {
    const next = didYouMean(name, names, `Use one of: ${names.join(", ")}.`);
    throw badInput("unknown_template", `There is no template "${name}".`, next);
  }
  return JSON.parse(readFileSync(templateFile(name, "template.json"), "utf8"));
}

export const listTemplates = async (_options: PlaceOptions = {}) =>
  readdirSync(templateFile()).map((name) => {
    const { summary, settings } = readTemplate(name);
    return { name, summary, settings };
  });

const WORKED_OUT: Record<string, (place: Place, root: string) => Promise<string | null | undefined> | string | null> = {
  name: ({ dir }) =>
    basename(dir)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^[^a-z]+/, "")
      .slice(0, 40)
      .replace(/-$/, "") || "my",
  since: () => new Date().toISOString().replace(/\.\d+/, ""),
  check: ({ dir, env }, root) => detectCheck(dir, root, env),
  notes: ({ dir }) => (existsSync(join(dir, "notes")) ? "notes" : ""),
  async repo({ dir, env }) {
    const listed = await Git.at(dir, env).text(["config", "--get-regexp", "^remote\\..*\\.url$"], { allow: [1] });
    const remotes = listed.split("\n");
    const remote = remotes.length === 1 ? listed : remotes.find((line) => line.startsWith("remote.origin.url "));
    return / (?:\w+:\/\/[^/]+\/|[^/]+:)([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(remote ?? "")?.[1];
  },
};

async function valuesFor(name: string, template: Template, set: string[], place: Place, root: string) {
  const [settings, given] = [{ name: NAME, ...template.settings }, pairsOf(set)];
  const keys = Object.keys(settings);
  for (const key of Object.keys(given).filter((key) => !keys.includes(key)))
    throw badInput(
      "unknown_setting",
      `${name} has no setting "${key}".`,
      didYouMean(key, keys, `It has ${keys.join(", ")}.`),
    );

  const values: Record<string, string> = {};
  const lacking: { problem: string; flag: string }[] = [];
  for (const [key, { value: shape, help, default: usual, pattern }] of Object.entries<Setting>(settings)) {
    const value = given[key] ?? usual ?? (await WORKED_OUT[key]?.(place, root));
    const flag = `--set ${key}=${shape}`;
    if (typeof value !== "string") lacking.push({ problem: `${name} needs ${key}: ${help}.`, flag });
    else if (!new RegExp(pattern ?? "").test(value))
      lacking.push({ problem: `${key} cannot be "${value}": it is ${help}.`, flag });
    else values[key] = value;
  }
  if (lacking.length === 0) return values;
  const flags = lacking.map(({ flag }) => flag).join(" ");
  throw badInput("bad_setting", lacking.map(({ problem }) => problem).join(" "), `Give ${flags}`);
}

/** The user's agent, as rules.json names it. A rule's command has no stdin of its own. */
const agentEntry = ({ name, command, model }: AgentSpec) =>
  name === SHELL
    ? { use: SHELL, command: ["sh", "-c", `exec <"$AUTOLOOP_PROMPT_PATH"; ${command}`] }
    : { use: name, ...(command !== name && { program: command }), ...(model && { model }) };

/** One pass, so that a value is never read as a placeholder. */
const fill = <T>(value: T, values: Record<string, string>): T =>
  JSON.parse(
    JSON.stringify(value).replace(/\{\{(\w+)\}\}/g, (_, key: string) => JSON.stringify(values[key]).slice(1, -1)),
  );

/** The time of adding is in some commands, and makes no difference. */
const timeless = (value: unknown) => JSON.stringify(value).replace(/since=[\d:TZ-]+/, "");

/** Adds what `document` lacks. A source is only a name, so the user's own serves. */
function merge(document: string, { sources = {}, agents, rules }: Fragment) {
  const own: Partial<Fragment> = JSON.parse(document);
  const entries = [
    ...Object.entries(sources).map(([key, value]) => ["sources", key, value, own.sources?.[key] && value] as const),
    ...Object.entries(agents).map(([key, value]) => ["agents", key, value, own.agents?.[key]] as const),
    ...rules.map((rule) => ["rules", rule.name, rule, own.rules?.find(({ name }) => name === rule.name)] as const),
  ];
  const absent = entries.filter(([, , , theirs]) => !theirs);
  return {
    text: absent.reduce(
      (text, [section, key, value]) => addTo(text, section, section === "rules" ? null : key, value),
      document,
    ),
    different: [
      ...new Set(
        entries.flatMap(([, key, value, theirs]) => (theirs && timeless(theirs) !== timeless(value) ? key : [])),
      ),
    ],
  };
}

function requireValid(text: string, file: string, env: Place["env"]): void {
  try {
    parseRules(text, file, env);
  } catch (error) {
    if (!(error instanceof BrokenRules)) throw error;
    const faults = error.faults.map(({ message }) => message).join(" ");
    throw badInput("bad_setting", `The rules would be broken: ${faults}`, "Nothing was changed. Check each --set.");
  }
}

export async function addTemplate(name: string, options: AddTemplateOptions = {}) {
  const place = personsPlace(options, "rules add");
  const { dir, env } = place;
  const template = readTemplate(name);
  const { needs = [], adds } = template;
  const root = (await findCheckout(dir, env))?.root;
  if (!root && needs.includes("git"))
    throw badInput("not_git", `${name} needs a git repository, and ${dir} is none.`, "Run it in the project's folder.");
  const settings = await valuesFor(name, template, options.set ?? [], place, root ?? dir);

  const warnings: string[] = [];
  const usual = options.agent ? {} : readConfig(dir, root ?? dir, (warning) => warnings.push(warning), env);
  const agent = resolveAgent({ agent: options.agent ?? usual.agent, model: options.model ?? usual.model }, dir, env);
  if (!adapterOf(agent.name).can.readOnly && Object.values(adds.agents).some(({ access }) => access === "read"))
    warnings.push(`Nothing but its prompt holds "${agent.command}" to reading only.`);
  if (needs.includes("gh") && !findProgram("gh", env))
    warnings.push("gh is not on PATH. Install the GitHub CLI, and run `gh auth login`.");

  const values = { ...settings, dir, agent: agent.command, model: agent.model ?? "" };
  const prompted = adds.rules.map((rule) =>
    rule.prompt ? { ...rule, prompt: readFileSync(templateFile(name, rule.prompt), "utf8").trim() } : rule,
  );
  const fragment = fill({ ...adds, rules: prompted }, values);
  for (const entry of Object.values(fragment.agents)) if (!entry.use) Object.assign(entry, agentEntry(agent));

  const file = rulesPath(env);
  const before = readEditedOrEmpty(file, { code: "bad_rules" });
  // A file with no `sources` has each that it names. Once there is such a block, they must all be in it.
  const { local, ...inUse } = before.trim() ? readRules(file, env).rules.sources : {};
  fragment.sources &&= {
    ...Object.fromEntries(Object.entries(inUse).map(([id, { name }]) => [id, { name }])),
    ...fragment.sources,
  };
  const { text, different } = merge(before.trim() ? before : "{}\n", fragment);
  const changed = text !== before;
  if (different.length > 0) {
    const clash = `${file} has ${different.join(", ")} already, with other settings.`;
    const next = "Edit them there, or add this beside them with --set name=NAME";
    // What was added would be wired to rules and agents that may be somebody else's.
    if (changed) throw badInput("name_taken", clash, next);
    warnings.push(`${clash} ${next}`);
  }
  if (changed) {
    requireValid(text, file, env);
    privateDir(dirname(file));
    saveEdited(file, text, 0o600);
  }
  const rules = fragment.rules.map((rule) => rule.name);
  return {
    template: name,
    file,
    changed,
    rules,
    agent: agent.command,
    settings,
    next: fill(template.next, values),
    warnings,
  };
}
