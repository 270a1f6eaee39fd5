/** Reads a conversation that aloop saved. Its system messages describe aloop's tools, and are left behind. */
import * as v from "valibot";
import { badInput } from "../host/errors.js";
import { orElse } from "../host/files.js";
import { readYaml } from "./home.js";
import { fromUser, type Message, paired, resultOf } from "./messages.js";

const Text = v.pipe(
  v.nullish(
    v.union([v.string(), v.number(), v.boolean(), v.array(v.object({ text: v.optional(v.string(), "") }))]),
    "",
  ),
  v.transform((content) => (Array.isArray(content) ? content.map(({ text }) => text).join("\n") : String(content))),
);

const Call = v.object({ id: Text, function: v.object({ name: v.string(), arguments: v.optional(v.unknown()) }) });

const Session = v.object({
  messages: v.nullable(
    v.array(
      v.object({
        role: v.pipe(v.string(), v.toLowerCase(), v.picklist(["system", "developer", "user", "assistant", "tool"])),
        content: Text,
        tool_calls: v.nullish(v.array(Call), []),
        tool_call_id: Text,
        name: Text,
      }),
    ),
    [],
  ),
});

const NOTHING = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export function readAloopSession(file: string): Message[] {
  const session = v.safeParse(Session, readYaml(file, "bad_conversation", 16));
  if (!session.success) {
    const where = v.getDotPath(session.issues[0]) ?? "messages";
    throw badInput(
      "bad_conversation",
      `${file} is not as aloop saves it, at ${where}.`,
      "Fix that, or resume another.",
    );
  }
  const messages = session.output.messages.flatMap(({ role, content, tool_calls, tool_call_id, name }): Message[] => {
    if (role === "tool") return [resultOf({ id: tool_call_id, name }, content, content.startsWith("Error"))];
    if (role === "user")
      return [fromUser(content, content.startsWith("[Previous conversation summary]") ? "summary" : undefined)];
    if (role !== "assistant") return [];
    const calls = tool_calls.map(({ id, function: call }) => ({
      ...{ type: "toolCall" as const, id, name: call.name },
      arguments: orElse({}, () => ({ ...JSON.parse(String(call.arguments)) })),
    }));
    return [
      {
        ...{ role, api: "openai-completions", provider: "aloop", model: "", timestamp: Date.now() },
        content: [...(content ? [{ type: "text" as const, text: content }] : []), ...calls],
        usage: { ...NOTHING, totalTokens: 0, cost: { ...NOTHING, total: 0 } },
        stopReason: calls.length > 0 ? "toolUse" : "stop",
      },
    ];
  });
  return paired(messages);
}
