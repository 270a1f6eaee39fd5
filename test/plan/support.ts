import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { AutoloopError } from "../../src/host/errors.js";
import { outline, readPlan } from "../../src/workflows/plan/read.js";

export const SAMPLES = fileURLToPath(new URL("../fixtures/plans/", import.meta.url));
/** Other people's files, which are kept outside the project. */
export const PUBLIC_PLANS = fileURLToPath(new URL("../../../shared/fixtures/plans/", import.meta.url));

export const sampleText = (name: string) => readFileSync(SAMPLES + name, "utf8");
export const sample = (name: string) => readPlan(sampleText(name), name);
export const read = (text: string, name = "plan.md") => readPlan(text, name);
export const titles = (text: string, name?: string) => read(text, name).items.map((item) => item.title);

/** Such as "1 2+3 4". */
export const lanes = (text: string, name = "plan.md", independent = false) =>
  outline(readPlan(text, name, { independent }))
    .lanes.map((lane) => lane.join("+"))
    .join(" ");

export function refusal(text: string, name?: string): AutoloopError {
  try {
    read(text, name);
  } catch (error) {
    if (error instanceof AutoloopError) return error;
    throw error;
  }
  throw new Error("The plan was accepted.");
}

export const many = (count: number, line: (number: number) => string) =>
  Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join("");
