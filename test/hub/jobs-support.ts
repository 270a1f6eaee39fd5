/** A real hub with one rule, and the means to see what its jobs came to. */
import { rulesOf, up } from "../support/hub.js";

export const block = (value: object | string) =>
  `\`\`\`agent-autoloop\n${typeof value === "string" ? value : JSON.stringify(value)}\n\`\`\``;

/** Shell that prints the text as it is. */
export const prints = (...lines: string[]) => `cat <<'EOF'\n${lines.join("\n")}\nEOF`;

/** The same, as the last message of the stand-in for Claude. */
export const replies = (text: string, more: object = {}) =>
  prints(JSON.stringify({ type: "result", subtype: "success", session_id: "s-1", result: text, ...more }));

export const KEEP_CONTEXT = 'cp "$AGENT_AUTOLOOP_CONTEXT" "$LAB/context.$AGENT_AUTOLOOP_RUN"';

export const ASK = { title: "Publish?", text: "It is ready.", options: ["Keep", "Publish"] };

type Setup = { rules?: object[]; agent?: object; top?: object; env?: Record<string, string> };

export async function hubFor(project, { rules = [{}], agent, top, env }: Setup = {}) {
  const file = rulesOf(project, rules, top);
  Object.assign(file.agents.agent, agent);
  return watching(project, await up(project, { rules: file, env }));
}

export const watching = (project, hub) => ({
  ...hub,
  /** The outcome of a job's first attempt under this hub. */
  ended: async (job: number) => (await hub.shows(new RegExp(`Round ${job} of [^:\\n]+: (\\w+)\\. `)))[1],
  async send(...args: string[]) {
    const { code, stderr } = await project.cli("emit", ...args);
    if (code !== 0) throw new Error(stderr);
  },
  context: (job: number) => JSON.parse(project.labFile(`context.${job}`)),
  /** Open cards, notices included. */
  cards: async () => (await project.json("status")).cards,
});
