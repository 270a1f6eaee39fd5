// What a check's shell lines reach: package.json scripts, and script files that they run.

type Manifest = { scripts?: Record<string, unknown>; [key: string]: unknown };

export function parseManifest(text: string): Manifest | null {
  try {
    const value = JSON.parse(text.replace(/^\uFEFF/, ""));
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}

/** False for the placeholder that `npm init` writes. */
export function isRealScript(script: unknown): script is string {
  return typeof script === "string" && script.trim() !== "" && !script.includes("no test specified");
}

/** The text of the package.json scripts that the commands run, with their hooks and the scripts that those run. */
export function reachedScripts(commands: string[], packageJson: string): string[] {
  const scripts = parseManifest(packageJson)?.scripts ?? {};
  return reachedScriptNames(commands, scripts)
    .map((name) => scripts[name])
    .filter(isRealScript);
}

const SCRIPT_RUNNER = /^(p?npm|yarn|bun|turbo|lerna|nx|npm-run-all2?|run-[sp]|concurrently|--run)$/;
const SCRIPT_ALIASES: Record<string, string> = { t: "test", tst: "test", it: "test", cit: "test" };

/** Names the hooks of a reached script even where they are absent, because adding one changes the check. */
export function reachedScriptNames(commands: string[], scripts: Record<string, unknown>): string[] {
  const reached = new Set<string>();
  const names = Object.keys(scripts).filter((name) => isRealScript(scripts[name]));
  const visit = (command: string) => {
    for (const word of argumentsOf(SCRIPT_RUNNER, command.replace(/\bbun test\b/g, ""))) {
      const wanted = word.replace(/^(p?npm|yarn|bun):/, "");
      const prefix = wanted.includes("*") ? wanted.split("*")[0] : undefined;
      const named = names.filter((name) => name === wanted || name === SCRIPT_ALIASES[wanted]);
      for (const name of prefix ? names.filter((name) => name.startsWith(prefix)) : named) {
        for (const step of [`pre${name}`, name, `post${name}`]) {
          if (reached.has(step)) continue;
          reached.add(step);
          if (isRealScript(scripts[step])) visit(scripts[step]);
        }
      }
    }
  };
  commands.forEach(visit);
  return [...reached];
}

/** The words that follow `program` wherever the shell line calls it, up to a `--`. */
export function argumentsOf(program: RegExp, command: string): string[] {
  return command.split(/[;&|\n()]/).flatMap((call) => {
    const words = call.split(/\s--\s/)[0]?.match(/[^\s"']+/g) ?? [];
    const at = words.findIndex((word) => program.test(word.replace(/.*\//, "")));
    return at < 0 ? [] : words.slice(at + 1);
  });
}

const WRAPPER = /^(\w+=.*|-.*|\d+[smh]?|[!{]|env|cross-env|exec|time|timeout|npx|bunx|uv|poetry|bundle|run|c8|nyc)$/;
const INTERPRETER = /(^|\/)((ba|da|z)?sh|source|\.|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|go)$/;
const ONLY_READS_FILE = /^(--check|-n|-m|-c|-e|build|vet|test)$/;
const NAMED_AS_CHECK = /test|check|verif|validat|spec|smoke|lint|e2e|accept/i;
const NAMED_AS_PRODUCT = /(^|\/)((src|lib|dist)\/|(app|main|index|cli|server)\.\w+$)/;

/** Whether the check runs this file to reach its verdict, as opposed to examining the file or its output. */
export function runsFile(path: string, commands: string[]): boolean {
  return commands
    .flatMap(filesRunBy)
    .some((word) => `/${path}`.endsWith(`/${word.replace(/^(\.*\/|\$[^/]*\/)+/, "")}`));
}

function filesRunBy(command: string): string[] {
  const calls = command
    .replace(/\b(?:ba|z)?sh -\w*c (["'])(.*?)\1/g, "$2")
    .replace(/\d>&?\s*\S+|>\s*\/dev\/null|\|\s*(tee|tail|cat)\b[^;&|\n]*/g, "")
    .replace(/\$\(([^()]*)\)|`([^`]*)`/g, ";$1$2|;")
    .split(/&&|\|\||[;&\n()]|(?<=\|)(?!\|)/);
  return calls.flatMap((call) => {
    const words = (call.match(/"[^"]*"|'[^']*'|[^\s|<>]+/g) ?? []).map((word) => word.replace(/^["']|["']$/g, ""));
    const configs = call.match(/(?<=--config[= ])[^\s"']+/g) ?? [];
    const [program = "", ...rest] = words.slice(words.findIndex((word) => !WRAPPER.test(word)));
    const at = rest.findIndex((word) => ONLY_READS_FILE.test(word) || /^[^-].*[./]|^\.\//.test(word));
    const file = INTERPRETER.test(program) ? (rest[at] ?? rest[0] ?? "") : program.includes("/") ? program : "";
    const isSubject = /[|>]/.test(call) || NAMED_AS_PRODUCT.test(file);
    const decides = file !== "" && !ONLY_READS_FILE.test(file) && (NAMED_AS_CHECK.test(file) || !isSubject);
    return decides ? [file, ...configs] : configs;
  });
}
