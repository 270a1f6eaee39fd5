/** Rule templates, and the scripts that their rules run. */
import { ANY, type Command, type Flag } from "./row.js";

export const TEMPLATES_FLAGS = {} satisfies Record<string, Flag>;

const templates = () => import("../commands/templates.js");

export const TEMPLATES_COMMANDS: Record<string, Command> = {
  "rules add": {
    usage: "[TEMPLATE]",
    summary: "add a template's rules for this folder; alone, list the templates",
    words: [0, 1],
    flags: ["agent", "model", "set"],
    load: async () => (await templates()).addCommand,
  },
  deliver: {
    usage: "OWNER/REPO",
    summary: null,
    words: [1, 1],
    flags: ["agent", "model"],
    load: async () => (await templates()).deliverCommand,
  },
  script: {
    usage: "NAME [KEY=VALUE...]",
    summary: null,
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await templates()).scriptCommand,
  },
};
