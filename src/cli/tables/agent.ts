/** What agents and other programs call. */
import { ANY, type Command, type Flag } from "./row.js";

export const AGENT_FLAGS = {} satisfies Record<string, Flag>;

const signalling = () => import("../commands/signalling.js");

export const AGENT_COMMANDS: Record<string, Command> = {
  emit: {
    usage: "EVENT [TEXT]",
    summary: "for an agent: signal its run",
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await signalling()).emitCommand,
  },
  ask: {
    usage: "QUESTION [OPTION...]",
    summary: "for an agent: ask a person",
    words: [1, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await signalling()).askCommand,
  },
  mock: {
    usage: "[FIXTURE]",
    summary: "a scripted agent, for testing a preset with no model",
    words: [0, ANY],
    flags: [],
    verbatim: true,
    load: async () => (await import("../commands/mock.js")).mockCommand,
  },
  "sdk-host": {
    usage: "",
    summary: null,
    words: [0, 0],
    flags: [],
    load: async () => (await import("../commands/sdk-host.js")).sdkHostCommand,
  },
};
