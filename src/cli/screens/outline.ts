import { listSome, oneLine, plural } from "../../core/format.js";
import type { Outline } from "../../workflows/plan/outline.js";
import type { Paint } from "../output.js";
import { dotted, ONE_AT_A_TIME } from "./words.js";

/** The open items in the order that they run. Those of one step can run side by side. */
export function outlineLines({ file, open, done, items, lanes }: Outline & { file: string }, paint: Paint): string[] {
  const byId = new Map(items.map((item) => [item.id, item]));
  const width = items.reduce((most, { id }) => Math.max(most, id.length), 0);
  const count = (state: string) => items.filter((item) => item.state === state).length;
  const steps = lanes.flatMap((ids, step) =>
    ids.map((id, at) => {
      const { title = "", after = [], verify = [] } = byId.get(id) ?? {};
      const indent = `     ${at < ids.length - 1 ? "│" : " "} ${" ".repeat(width)} `;
      const checks = verify.map((command) => `\n${paint("dim", `${indent}$ ${oneLine(command, 500)}`)}`);
      const joint = ids.length === 1 ? "─" : at === 0 ? "┬" : at === ids.length - 1 ? "└" : "├";
      const waits = lanes.length < open && after.length > 0 ? `  after ${listSome(after, 4)}` : "";
      return `${paint("dim", `${(at === 0 ? String(step + 1) : "").padStart(4)} ${joint}`)} ${paint("bold", id.padEnd(width))} ${paint("plain", oneLine(title, 100))}${paint("dim", waits)}${checks.join("")}`;
    }),
  );
  const blocked = items.filter(({ state }) => state === "blocked");
  const widest = lanes.reduce((most, ids) => Math.max(most, ids.length), 0);
  const order =
    widest > 1 ? `${plural(lanes.length, "step")}, up to ${widest} side by side` : open > 1 && ONE_AT_A_TIME;
  return [
    paint("bold", file),
    dotted([`${open} open`, `${done} done`, count("optional") > 0 && `${count("optional")} optional`, order]),
    ...(steps.length > 0 ? ["", ...steps] : []),
    ...blocked.map(({ id, title }) => paint("yellow", `     ! ${id.padEnd(width)} ${oneLine(title, 100)} (blocked)`)),
  ];
}
