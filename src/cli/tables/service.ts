/** Keeping the hub running, and its data safe. */
import { badInput } from "../../host/errors.js";
import { ANY, type Command, type Flag } from "./row.js";

export const SERVICE_FLAGS = {
  yes: { help: "replace what is there now; a copy of it is kept" },
} satisfies Record<string, Flag>;

const service = () => import("../commands/service.js");

/** Agent Autoloop's commands that have no counterpart. */
const INSTEAD = {
  add: "To add a plugin, clone it into plugins/ beside rules.json. To add a template, use `autoloop rules add`.",
  update: "Install the new version as you did this one, then run `autoloop service install` if you use the service.",
  uninstall: "Run `autoloop service remove`, then `npm uninstall -g autoloop`. Your data stays in ~/.autoloop.",
  conformance: "`autoloop check` tests the rules, and `autoloop try` tests a running hub.",
};

const refused = ([name, instead]: [string, string]): [string, Command] => [
  name,
  {
    ...{ usage: "", summary: null, words: [0, ANY], flags: [], verbatim: true, reads: true },
    load: () => Promise.reject(badInput("unknown_command", `\`${name}\` is not supported.`, instead)),
  },
];

export const SERVICE_COMMANDS: Record<string, Command> = {
  "service install": {
    usage: "",
    summary: "keep the hub running, with systemd or launchd",
    words: [0, 0],
    flags: [],
    load: async () => (await service()).installCommand,
  },
  "service remove": {
    usage: "",
    summary: "stop that service and remove it",
    words: [0, 0],
    flags: [],
    load: async () => (await service()).removeCommand,
  },
  backup: {
    usage: "[DIR]",
    summary: "copy the journal, rules and keys to a new folder",
    words: [0, 1],
    flags: [],
    load: async () => (await service()).backupCommand,
  },
  restore: {
    usage: "DIR",
    summary: "put a backup in their place",
    words: [1, 1],
    flags: ["yes"],
    load: async () => (await service()).restoreCommand,
  },
  "journal copy": {
    usage: "",
    summary: "copy this machine's journal into PostgreSQL",
    words: [0, 0],
    flags: [],
    load: async () => (await service()).copyCommand,
  },
  ...Object.fromEntries(Object.entries(INSTEAD).map(refused)),
};
