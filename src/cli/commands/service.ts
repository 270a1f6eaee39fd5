import { installService, removeService } from "../../api/hub/service.js";
import { backup, restore } from "../../api/upkeep/backup.js";
import { copyJournal } from "../../api/upkeep/journal-copy.js";
import { plural } from "../../core/format.js";
import { report, warn } from "../output.js";
import type { Handler } from "../table.js";

export const installCommand: Handler = async (_words, flags) => {
  const result = await installService();
  result.warnings.forEach(warn);
  return report(result, flags, ({ file, running, hints }, paint) =>
    [`Installed ${file}.${running ? " The hub is running." : ""}`, ...hints].map((line) => paint("plain", line)),
  );
};

export const removeCommand: Handler = async (_words, flags) =>
  report(await removeService(), flags, ({ file, removed }, paint) => [
    paint(
      "plain",
      removed ? `Stopped the hub and removed ${file}. Your rules and data stay.` : "No service is installed.",
    ),
  ]);

export const backupCommand: Handler = async ([to], flags) =>
  report(await backup({ to }), flags, ({ dir, files }, paint) => [
    paint("plain", `Backed up and checked ${plural(files.length, "file")} in ${dir}`),
    "It holds your keys, so keep it private.",
  ]);

export const restoreCommand: Handler = async ([from = ""], flags) =>
  report(await restore(from, { yes: flags.yes }), flags, ({ files, createdAt, kept }, paint) => [
    paint("plain", `Restored ${plural(files.length, "file")} from the backup of ${createdAt}.`),
    ...(kept ? [paint("plain", `What was there before is now a backup, in ${kept}`)] : []),
  ]);

export const copyCommand: Handler = async (_words, flags) =>
  report(await copyJournal(), flags, ({ from, to, runs, jobs }, paint) => [
    paint("plain", `Copied ${plural(runs, "run")} and ${plural(jobs, "job")}, with their transcripts, to ${to}`),
    paint("plain", `Keep AUTOLOOP_DATABASE_URL set from now on. Without it, autoloop goes back to ${from}`),
  ]);
