/** What a chat and a single task have in common. */
import { expandSkill, listSkills } from "../../builtin/context/skills.js";
import { type Conversation, newConversation } from "../../builtin/conversation.js";
import { findConversation } from "../../builtin/conversations.js";
import type { Place, RunOptions } from "../drive/options.js";

export type ChatOptions = RunOptions & {
  /** The start of a conversation's id, or true for the latest. */
  resume?: string | true;
  /** The first words of commands that need no consent. */
  allow?: string[];
};

export const conversationFor = ({ resume }: ChatOptions, { dir, env }: Place, title = "") =>
  resume ? findConversation(env, resume === true ? null : resume) : newConversation(env, dir, { title });

/** The latest conversation may be another project's, whose paths mean other files here. */
export const beganElsewhere = (conversation: Conversation, { dir }: Place) =>
  conversation.dir && conversation.dir !== dir
    ? `This conversation began in ${conversation.dir}. The agent now works in ${dir}.`
    : null;

/** `$name` at its start calls a skill. */
export const withSkill = (text: string, { dir, env }: Place) =>
  text.startsWith("$") ? expandSkill(text, listSkills(dir, env)) : text;
