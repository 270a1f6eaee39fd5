/** Bare `autoloop` on a terminal: at most four questions, and then the command that they come to. */

import { existsSync } from "node:fs";
import { type Defaults, type Survey, survey } from "../api/survey.js";
import { oneLine, plural } from "../core/format.js";
import { shellQuote } from "../host/shell.js";
import { NEW_PLAN } from "../workflows/plan/find.js";
import { rememberAgent, userConfigFile } from "../workflows/remembered.js";
import { askUntil } from "./asking.js";
import { dispatch } from "./dispatch.js";
import { INTERRUPTED } from "./exit.js";
import { painterFor, print } from "./output.js";
import type { Handler } from "./table.js";

const MOST_RUNS = 3;
const MOST_PLANS = 12;

type Choice = { label: string; note?: string };
/** `question` asks for the last word of `argv`. With no `defaults`, the run has its agent and check already. */
type Job = Choice & { argv: string[]; question?: string; help?: string; defaults?: Defaults };

/** Resumed as it is, such a run would stop again at once. More rounds come by themselves. */
const RAISES: Record<string, { flag: string; question: string; help: string }> = {
  cost_budget: {
    flag: "--max-cost",
    question: "It reached its spend cap. How many dollars may it spend in all?",
    help: "Such as 40.",
  },
  max_runtime: {
    flag: "--max-runtime",
    question: "It ran out of time. How long may it work in all?",
    help: "Such as 24h.",
  },
};

class Left extends Error {}

const paint = painterFor(process.stdout);

export const wizardCommand: Handler = async () => {
  const found = await survey();
  print(greeting(found));
  try {
    const argv = await interview(found);
    print([
      paint("dim", "The same without questions:"),
      `  ${paint("cyan", ["autoloop", ...argv].map(shellQuote).join(" "))}`,
      "",
    ]);
    return await dispatch(argv);
  } catch (error) {
    if (!(error instanceof Left)) throw error;
    print(["Nothing was started."]);
    return INTERRUPTED;
  }
};

function greeting({ agent, installed, check, isGit, runs, plans }: Survey): string[] {
  const rows = [
    ["agent", agent ?? (installed.join(", ") || "none found; an API key is enough, and `autoloop demo` needs neither")],
    ["check", check ?? "none found"],
    ...(isGit ? [] : [["plans", "need a git repository, and this folder is in none"]]),
    ...(plans.length > MOST_PLANS ? [["plans", `${plans.length} found; run any with \`autoloop plan FILE\``]] : []),
    ...runs
      .filter(({ status }) => status === "running")
      .map(({ runId }) => ["busy", `${runId} is at work; see \`autoloop status\``]),
  ];
  return [
    `${paint("bold", "autoloop")} runs a coding agent until the work is proven done.`,
    paint("dim", "Ctrl+C leaves. `autoloop help` lists every command."),
    "",
    ...rows.map(
      ([label = "", text = ""]) => `  ${paint("dim", label.padEnd(6))} ${paint("plain", oneLine(text, 100))}`,
    ),
    "",
  ];
}

function jobsIn(found: Survey): Job[] {
  const { runs, plans, isGit } = found;
  const resumes = runs
    .filter(({ status }) => status !== "running")
    .map(({ runId, goal, status, stopReason }) => {
      const raise = RAISES[stopReason ?? ""];
      const argv = ["resume", runId, ...(raise ? [raise.flag] : [])];
      return { label: `Resume "${oneLine(goal, 40)}"`, note: `${status}, ${runId}`, argv, ...raise };
    });
  const existing = plans.map((plan) => ({
    label: `Run the plan in ${plan.file}`,
    note: plan.open === null ? "has a mistake" : plural(plan.open, "open item"),
    argv: ["plan", plan.file],
    defaults: plan,
  }));
  const goal = {
    label: "Work on a goal",
    note: "one task, checked and reviewed",
    argv: ["run"],
    question: "What is the goal?",
  };
  const write = {
    label: existsSync(NEW_PLAN) ? `Have ${NEW_PLAN} revised` : "Have a plan written",
    note: "for larger work; you approve it first",
    argv: ["plan", NEW_PLAN, "--prompt"],
    question: "What should the plan achieve?",
    defaults: plans.find(({ file }) => file === NEW_PLAN) ?? found,
  };
  const fresh = { ...goal, defaults: found };
  const chat = { label: "Chat", note: "with the built-in agent", argv: ["chat"] };
  return [
    ...resumes.slice(0, MOST_RUNS),
    ...(isGit ? [...existing.slice(0, MOST_PLANS), fresh, write] : [fresh]),
    ...(found.installed.includes("builtin") ? [chat] : []),
  ];
}

async function interview(found: Survey): Promise<string[]> {
  const {
    argv,
    question,
    help = "One line, or @FILE.",
    defaults,
  } = await choose("What would you like to do?", jobsIn(found));
  const text = question ? await inWords(question, help) : "";
  if (!defaults) return text ? [...argv, text] : argv;
  const agent = defaults.agent ?? (await chooseAgent(found.installed));
  const check = defaults.check
    ? ""
    : await inWords("Which command proves the work?", "Such as `make test`. Enter for none.", "");
  // Remembered last, so that leaving halfway changes nothing.
  if (!defaults.agent && rememberAgent(agent, process.env))
    print([paint("dim", `${agent} is now your default agent, in ${userConfigFile(process.env)}.`)]);
  const flags = [...(defaults.agent ? [] : ["--agent", agent]), ...(check ? ["--check", check] : [])];
  // A leading space keeps text that starts with a dash from being read as a flag, or as stdin.
  return [...argv, ...(text ? [text.replace(/^-/, " -")] : []), ...flags];
}

async function chooseAgent(installed: string[]): Promise<string> {
  if (installed.length === 0) return inWords("Which command runs your agent?", "It gets the prompt on stdin.");
  return (
    await choose(
      "Which agent?",
      installed.map((label) => ({ label })),
    )
  ).label;
}

/** One choice is no question. Enter takes the first. */
async function choose<T extends Choice>(question: string, choices: T[]): Promise<T> {
  if (choices.length === 1) return choices[0] as T;
  const width = Math.max(...choices.map(({ label }) => label.length));
  const lines = choices.map(
    ({ label, note }, at) =>
      `  ${paint("cyan", `${at + 1}.`)} ${note ? `${paint("plain", label.padEnd(width))}  ${paint("dim", note)}` : label}`,
  );
  print([paint("bold", question), ...lines]);
  const pick = (text: string) =>
    choices[/^\d*\.?$/.test(text) ? Number(text || 1) - 1 : choices.findIndex(({ label }) => label === text)];
  return ask(`A number from 1 to ${choices.length} (Enter for 1): `, pick);
}

/** An empty line gives `otherwise`, or asks again. */
function inWords(question: string, help: string, otherwise?: string): Promise<string> {
  print([`${paint("bold", question)} ${paint("dim", help)}`]);
  return ask("> ", (text) => text || otherwise);
}

async function ask<T>(prompt: string, read: (text: string) => T | undefined): Promise<T> {
  const value = await askUntil(prompt, read, process.stdout);
  if (value === undefined) throw new Left();
  return value;
}
