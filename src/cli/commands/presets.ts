/** The commands that only look at presets. They have a bundle of their own, so keep their imports light. */
import { chains, config, configFiles, hooks, presets } from "../../api/presets/presets.js";
import { oneLine } from "../../core/format.js";
import type { Hook } from "../../core/spec.js";
import { type Paint, report, showWarnings } from "../output.js";
import { dotted, padded } from "../screens/words.js";
import type { Handler } from "../table.js";

const named = (rows: string[][], paint: Paint) =>
  padded(rows).map(([name = "", text = ""]) => (paint("bold", name) + paint("plain", text)).trimEnd());

export const listCommand: Handler = async (_, flags) =>
  report(await presets(), flags, (found, paint) =>
    named(
      found.map(({ name, description, origin }) => [
        name,
        `${description}${origin === "bundled" ? "" : ` (${origin})`}`,
      ]),
      paint,
    ),
  );

export const chainListCommand: Handler = async ([cwd], flags) =>
  report(await chains({ cwd, ...showWarnings }), flags, (found, paint) =>
    found.length > 0
      ? named(
          found.map(({ name, steps }) => [name, steps.join(" -> ")]),
          paint,
        )
      : ["No chains: there is no [[chain]] in a chains.toml here. `autoloop run --chain a,b` needs none."],
  );

export const configShowCommand: Handler = async (_, flags) =>
  report(await config({ cwd: flags.project, preset: flags.preset }), flags, ({ config, provenance }, paint) => {
    const linesOf = (table: object, path: string[]): string[] => {
      const { values = [], tables = [] } = Object.groupBy(Object.entries(table), ([, value]) =>
        value?.constructor === Object ? "tables" : "values",
      );
      const own = values.map(([key, value]) => {
        const source = flags.explain && provenance[[...path, key].join(".")];
        return paint("plain", `${key} = ${JSON.stringify(value)}`) + (source ? paint("dim", `  # ${source}`) : "");
      });
      const heading = own.length > 0 && path.length > 0 ? ["", paint("bold", `[${path.join(".")}]`)] : [];
      return [...heading, ...own, ...tables.flatMap(([key, inner]) => linesOf(inner, [...path, key]))];
    };
    return linesOf(config, []).filter((line, at) => line || at > 0);
  });

export const configPathCommand: Handler = async (_, flags) =>
  report(await configFiles({ preset: flags.preset }), flags, ({ exists, ...paths }, paint) =>
    Object.values(paths).map((path) => paint("plain", String(path))),
  );

const hookLines = ({ hooks }: { hooks: Hook[] }, paint: Paint) =>
  hooks.length > 0
    ? named(
        hooks.map(({ phase, command, onError, mutate }) => [
          phase,
          dotted([oneLine(command, 200), `on error: ${onError}`, mutate !== "none" && `rewrites the ${mutate}`]),
        ]),
        paint,
      )
    : ["No hooks."];

export const hooksListCommand: Handler = async ([preset], flags) =>
  report({ hooks: await hooks({ preset, ...showWarnings }) }, flags, hookLines);

export const hooksShowCommand: Handler = async ([phase, preset], flags) =>
  report({ phase, hooks: await hooks({ preset, phase, ...showWarnings }) }, flags, hookLines);
