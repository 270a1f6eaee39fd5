import { dirname, relative } from "node:path";
import { type ConfigTarget, changeConfig, init, promotePreset } from "../../api/presets/authoring.js";
import { suspendedRuns, validateHooks } from "../../api/presets/hook-checks.js";
import { plural } from "../../core/format.js";
import { badInput } from "../../host/errors.js";
import { shellQuote } from "../../host/shell.js";
import { readAssignment } from "../inputs.js";
import { report, showWarnings } from "../output.js";
import type { Flags, Handler } from "../table.js";

export const initCommand: Handler = async ([dir], flags) => {
  const { preset, "single-file": singleFile } = flags;
  return report(await init({ dir, preset, singleFile, ...showWarnings }), flags, (files, paint) => {
    const paths = files.map(({ file }) => relative(".", file));
    const [first = ""] = paths;
    const what = preset ? [dirname(first)] : singleFile ? [first] : [];
    return [
      ...files.map(({ created }, at) => paint("plain", `${created ? "Wrote" : "Kept"} ${paths[at]}`)),
      paint("plain", `Next: ${["autoloop run", ...what.map(shellQuote), '"goal"'].join(" ")}`),
    ];
  });
};

function targetOf({ user, repo, preset }: Flags): ConfigTarget {
  if (Boolean(user) !== Boolean(repo)) return { scope: user ? "user" : "repo", preset, ...showWarnings };
  throw badInput(
    "bad_usage",
    "It is not clear which file to change.",
    "Give either --user, for all your projects, or --repo.",
  );
}

export const configSetCommand: Handler = async (words, flags) => {
  const values = Object.fromEntries(words.map(readAssignment));
  return report(await changeConfig(values, targetOf(flags)), flags, ({ file }, paint) => [
    paint("plain", `Set ${Object.keys(values).join(", ")} in ${file}`),
  ]);
};

export const configUnsetCommand: Handler = async (keys, flags) => {
  const values = Object.fromEntries(keys.map((key) => [key, undefined]));
  return report(await changeConfig(values, targetOf(flags)), flags, ({ file, changed }, paint) =>
    keys.map((key) =>
      paint(
        "plain",
        changed.includes(key.toLowerCase()) ? `Removed ${key} from ${file}` : `${key} is not set in ${file}`,
      ),
    ),
  );
};

export const hooksValidateCommand: Handler = async ([preset], flags) => {
  const result = await validateHooks({ preset });
  report(result, flags, ({ ok, hooks, problems }, paint) =>
    ok ? [`${plural(hooks.length, "hook")}, and nothing wrong.`] : problems.map((problem) => paint("plain", problem)),
  );
  return result.ok ? 0 : 1;
};

export const clearSuspendCommand: Handler = async ([cwd], flags) =>
  report({ cleared: false, suspended: await suspendedRuns({ cwd }) }, flags, ({ suspended }) =>
    suspended.length > 0
      ? [
          "There is nothing to clear: a suspended run needs only to be resumed.",
          ...suspended.map((runId) => `autoloop resume ${runId}`),
        ]
      : ["No run here is suspended."],
  );

export const promoteCommand: Handler = async ([file = "", name = ""], flags) =>
  report(await promotePreset(file, name, { force: flags.force }), flags, (preset, paint) => [
    paint("plain", `Installed ${preset.file}`),
    paint("plain", `Next: autoloop run ${preset.name} "goal"`),
  ]);
