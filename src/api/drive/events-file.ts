/** `--events FILE`: a run's events, one JSON object a line. */
import { accessSync, appendFileSync, constants, existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { badInput } from "../../host/errors.js";
import { openRepository } from "../../workspace/repository.js";
import { peerEvents } from "../peer/events.js";
import { type LoopEvent, type Place, type PlaceOptions, personsPlace } from "./options.js";

/** A listener that appends to the file. It is first made once the run has started. */
export async function eventsFile(given: string, options: PlaceOptions = {}): Promise<(event: LoopEvent) => void> {
  const place = personsPlace(options, "run");
  const file = writable(resolve(place.dir, given));
  await keepOutOfTheWork(file, place);
  const lines: string[] = [];
  return peerEvents((event) => {
    lines.push(`${JSON.stringify(event)}\n`);
    if (event.type !== "log") appendFileSync(file, lines.splice(0).join(""), { mode: 0o600 });
  }, place.env);
}

function writable(file: string): string {
  const refuse = (why: string) =>
    badInput("bad_value", `--events cannot write to ${file}: ${why}.`, "Name another file.");
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw refuse("it is a folder");
  try {
    mkdirSync(dirname(file), { recursive: true });
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
    return join(realpathSync(dirname(file)), basename(file));
  } catch (error) {
    throw refuse((error as NodeJS.ErrnoException).code ?? String(error));
  }
}

/** A file that grows in the checkout would pass for the agent's progress, and for an edit by its reviewer. */
async function keepOutOfTheWork(file: string, { dir, home, env }: Place): Promise<void> {
  const { git, root } = await openRepository(dir, home, env);
  if (!file.startsWith(`${root}/`)) return;
  const path = relative(root, file);
  if (await git.text(["--literal-pathspecs", "ls-files", "--", path]))
    throw badInput("bad_value", `--events names ${path}, which git tracks.`, "Name a new file.");
  if ((await git.run(["check-ignore", "--quiet", "--", path], { allow: [1, 128] })).code !== 1) return;
  const excludes = resolve(root, await git.text(["rev-parse", "--git-path", "info/exclude"]));
  mkdirSync(dirname(excludes), { recursive: true });
  appendFileSync(excludes, `\n/${path.replace(/[^\w./-]/gu, "\\$&")}\n`);
}
