/** Writing and checking rules. */
import type { Command, Flag } from "./row.js";

export const RULES_FLAGS = {
  command: { value: "CMD", help: "a program and its arguments, with {prompt} among them, in place of --agent" },
  port: { value: "N", help: "the port to listen on" },
  "no-service": { help: "install no service, which is the default" },
} satisfies Record<string, Flag>;

const rules = () => import("../commands/rules.js");

export const RULES_COMMANDS: Record<string, Command> = {
  check: {
    usage: "[FILE]",
    summary: "check the hub's rules, and list every fault with its place",
    words: [0, 1],
    flags: [],
    reads: true,
    load: async () => (await rules()).checkCommand,
  },
  "rules init": {
    usage: "",
    summary: "write the hub's first config.json and rules.json",
    words: [0, 0],
    flags: ["agent", "command", "port", "no-service"],
    load: async () => (await rules()).initRulesCommand,
  },
  "rules explain": {
    usage: "[FILE]",
    summary: "show the rules with their defaults, and when each next fires",
    words: [0, 1],
    flags: [],
    reads: true,
    load: async () => (await rules()).explainCommand,
  },
  "rules schema": {
    usage: "",
    summary: "print the JSON Schema of rules.json",
    words: [0, 0],
    flags: [],
    reads: true,
    load: async () => (await rules()).schemaCommand,
  },
};
