import type { PlanItem } from "./plan.js";

/** What an item's lines tell the runner, as opposed to the agent. */
export type Directives = Pick<PlanItem, "agent" | "model" | "preset" | "verify" | "reason"> & {
  depends: string[];
  /** Whether its dependencies are all given by id, partly in prose, or not at all. */
  declares: "ids" | "prose" | null;
};

export const INLINE_DEPENDS = /\((?:depends on|depends:):? ([^()]*)\)/gi;
const FIELD =
  /^[\s>]*(?:[-*+]\s+|\d+[.)]\s+)?([*_]{0,2})(agent|model|preset|verify|blocked|depends(?: on)?)([*_]{0,2})\s*[:：]([*_]{0,2})(.*)$/i;
const ID = String.raw`(?:#|phase |[a-z]+-|t)?\d+(?:\.\d+)*[a-z]?`;
const ID_OR_RANGE = new RegExp(String.raw`^${ID}(?: ?(?:-|–|\.\.|to|through) ?${ID})?$`, "i");
const CODE_SPAN = /(`+)(.+?)\1(?!`)/g;
const FENCE = /^\s*(```|~~~)/;

const PROGRAM = new RegExp(
  `^(?:[A-Z_]+=\\S* +)*(?:! +)?(?:${[
    String.raw`\.{1,2}/\S+|(?:bin|scripts|vendor|node_modules)/\S+(?= |$)(?<!\.(?:md|json|txt))|\[ .* \]`,
    "npm|npx|pnpm|yarn|bunx?|deno|node|tsc|vitest|jest|mocha|eslint|biome|playwright",
    "python3?|pytest|uvx?|poetry|tox|ruff|mypy|ruby|rake|rspec|bundle exec|php|phpunit|composer",
    "cargo|go (?:test|build|vet|run)|mvn|gradle|dotnet|swift|mix|cmake|ctest|bazel|make|just",
    String.raw`bash|sh|git|docker|curl|jq|e?grep|rg|cmp|ls|cd|true|false|(?:test|diff|cat|find) (?=[-!"'$]|\S*[./]\S)\S+`,
  ].join("|")})(?: |$)`,
);
const PROSE =
  /(?:^| )(?:the|an?(?= \w)|that|it|sure|is|are|has|should|must|still|and|with|without|to|pass(?:es)?|fails|works|succeeds|returns|prints|shows|exists|runs|builds|starts|exits)(?= |$)|\w[.:]$/i;
const EXPECTS_FAILURE = /\b(?:fails?|nothing|non-?zero|no (?:output|matches|results))\b/i;

const isCommand = (text: string) => PROGRAM.test(text) && !PROSE.test(text.replace(/"[^"]*"|'[^']*'/g, "''"));

/** The commands in the value of a `Verify:`. They will be run, so what is doubtful is left out. */
export function commandsIn(value: string): string[] {
  if (isCommand(value) && !value.includes("`")) return [value];
  const spans = Array.from(value.matchAll(CODE_SPAN), (match) => (match[2] ?? "").trim());
  const around = value.replace(CODE_SPAN, " ");
  if (/^(?:[\s,;.&]|and|then|run)*$/i.test(around)) return spans;
  if (EXPECTS_FAILURE.test(around)) return [];
  return spans.filter((span) => PROGRAM.test(span) || /^[a-z][\w./-]*(?: \S+)*? --?[a-z]/.test(span));
}

/** The name of an agent, model or preset; null for a sentence, a class or a source file. */
export function nameIn(value: string): string | null {
  const name = value.replace(/\.$/, "").replace(/^`(.*)`$/, "$1");
  if (!/^[\w./][\w./:@[\]-]*$/.test(name) || /\.(?:py|rb|[jt]sx?|go|rs|java|php|cs|prisma|sql)$/.test(name))
    return null;
  if (/^(?:claude|codex|opus|sonnet|haiku|gemini|gpt)\b/i.test(name)) return name.toLowerCase();
  return /^[A-Z][A-Za-z]*$/.test(name) ? null : name;
}

function agentIn(value: string): string | null {
  const isShell = /^`[^`]+ [^`]+`$/.test(value) || isCommand(value);
  return isShell ? value.replaceAll("`", "") : nameIn(value);
}

export function readDirectives(title: string, lines: string[]): Directives {
  const found: Directives = {
    agent: null,
    model: null,
    preset: null,
    verify: [],
    reason: null,
    depends: [],
    declares: null,
  };
  for (const [, list = ""] of title.matchAll(INLINE_DEPENDS)) addDependencies(found, list);
  let fenced = false;
  /** The indentation of a `Verify:` whose commands follow in a fence or a list. */
  let verifyIndent: number | null = null;
  for (const line of lines) {
    const text = line.trim();
    if (FENCE.test(line)) {
      if (fenced) verifyIndent = null;
      fenced = !fenced;
    } else if (fenced) {
      if (verifyIndent === null || /^(#|$)/.test(text)) continue;
      const continued = found.verify.at(-1)?.endsWith("\\") ? `${found.verify.pop()}\n` : "";
      found.verify.push(continued + text.replace(/^\$ /, ""));
    } else if (verifyIndent !== null && line.search(/\S/) > verifyIndent) {
      found.verify.push(...commandsIn(text.replace(/^[-*+]\s+/, "")));
    } else if (text) {
      for (const [, list = ""] of line.matchAll(INLINE_DEPENDS)) addDependencies(found, list);
      const [, opened = "", word = "", closedBefore, closedAfter, rest = ""] = FIELD.exec(line) ?? [];
      // In `_Depends: 1.2_` the emphasis closes after the value.
      const value = (opened && !closedBefore && !closedAfter ? rest.replace(/[*_]{1,2}\s*$/, "") : rest).trim();
      const field = word.toLowerCase();
      verifyIndent = field === "verify" && !value ? line.search(/\S/) : null;
      if (field === "verify") found.verify.push(...commandsIn(value));
      else if (field === "agent") found.agent ??= agentIn(value);
      else if (field === "model" || field === "preset") found[field] ??= nameIn(value);
      else if (field === "blocked") found.reason ??= value;
      else if (field) addDependencies(found, value);
    }
  }
  return found;
}

function addDependencies(found: Directives, list: string): void {
  const bare = list.replace(/\([^()]*\)|[`*[\]]|\b(?:tasks?|steps?|items?) (?=#?\w*\d)|\.\s*$/gi, "").trim();
  found.declares ??= "ids";
  if (/^(?:none|nothing|n\/a|[-–—])$/i.test(bare)) return;
  for (const piece of bare.split(/[,;&、]| and /)) {
    const phrase = piece.trim().replace(/^and |\.$/g, "");
    const words = ID_OR_RANGE.test(phrase) ? [phrase] : phrase.split(/\s+/);
    if (words.every((word) => ID_OR_RANGE.test(word))) found.depends.push(...words);
    else {
      found.declares = "prose";
      found.depends.push(...words.filter((word) => /^T\d{3,}$/.test(word)));
    }
  }
}
