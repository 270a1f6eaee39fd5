/** Mirrors what agents print, each line under its item's id. */
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import type { LoopEvent } from "../../api/drive/options.js";
import { callFile, homeDir } from "../../host/home.js";
import { lineSplitter } from "../../host/output.js";
import { painterFor, write } from "../output.js";

/** Each call passes on the lines that the file has gained; the `last` also passes on an unfinished one. */
function follower(file: string, onLine: (line: string) => void) {
  const lines = lineSplitter(onLine);
  const chunk = Buffer.allocUnsafe(2 ** 16);
  let position = 0;
  return (last: boolean) => {
    if (!existsSync(file)) return;
    const descriptor = openSync(file, "r");
    for (let size = 1; size > 0; position += size) {
      size = readSync(descriptor, chunk, { position });
      if (size > 0) lines.write(chunk.subarray(0, size));
    }
    closeSync(descriptor);
    if (last) lines.flush();
  };
}

/** A shell command's output is shown whole. An adapter's is JSON, so the steps read from it are shown instead. */
export function mirror(screen: NodeJS.WriteStream): (event: LoopEvent) => void {
  const paint = painterFor(screen);
  const runs = new Map<string, { show(line: string): void; isText: boolean; follow: ((last: boolean) => void)[] }>();
  return (event) => {
    if (event.type === "warning") return;
    if (event.type === "run.started" || event.type === "run.resumed") {
      const { item, agent } = event.spec;
      const show = (line: string) => write(screen, `${paint("dim", `${item?.id ?? ""} |`)} ${paint("plain", line)}\n`);
      runs.set(event.runId, { show, isText: agent.name === "command", follow: [] });
    }
    const run = runs.get(event.runId);
    if (!run) return;
    if (event.type === "round.started" && run.isText) {
      const fileOf = (kind: "stdout" | "stderr") => callFile(homeDir(process.env), event.runId, event.call, kind);
      run.follow = [follower(fileOf("stdout"), run.show), follower(fileOf("stderr"), run.show)];
    }
    if (event.type === "activity" && event.step === "agent" && event.text && !run.isText) run.show(event.text);
    for (const follow of run.follow) follow(event.type === "round.ended");
    if (event.type === "round.ended") run.follow = [];
    if (event.type === "run.ended") runs.delete(event.runId);
  };
}
