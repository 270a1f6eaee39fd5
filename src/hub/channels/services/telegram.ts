import type { Card, Reply } from "../../card.js";
import { failure, post, under } from "../request.js";
import { ChannelError, type Inbox, type Message, type Service } from "../service.js";
import { defuse } from "../wording.js";

type Chat = { id: number };
type Posted = { message_id: number; chat: Chat; from?: Chat; text?: string; reply_to_message?: Posted };
type Update = {
  update_id: number;
  message?: Posted;
  callback_query?: { id: string; from: Chat; message?: Posted; data?: string };
};
type Result<Value> = {
  ok: boolean;
  result: Value;
  description: string;
  parameters: { retry_after?: number; migrate_to_chat_id?: number };
};

const POLL_SECONDS = 50;

export const telegram: Service = (settings) => {
  const token = settings.hide(settings.text("token", /^\d+:[\w-]+$/, "the bot's token, from @BotFather"));
  const chat = settings.text("chat", /^-?\d+$/, "the chat's number");
  const server = settings.url("server", "https://api.telegram.org");

  async function call<Value>(method: string, body: object, signal: AbortSignal, timeoutMs?: number) {
    const answer = await post<Result<Value>>(under(server, `bot${token}/${method}`), body, signal, { timeoutMs });
    const { ok, result, description = "", parameters } = answer.json;
    if (ok) return result as Value;
    if (parameters?.migrate_to_chat_id) {
      throw new ChannelError("lasting", `the group has moved: set "chat" to ${parameters.migrate_to_chat_id}`);
    }
    throw failure(answer, /chat not found/.test(description) ? "lasting" : undefined, parameters?.retry_after);
  }

  // With no `parse_mode`, text is not markup.
  const bodyOf = ({ text, buttons }: Message) => ({
    ...{ chat_id: chat, text, link_preview_options: { is_disabled: true } },
    reply_markup: { inline_keyboard: buttons.map(({ label, token }) => [{ text: label, callback_data: token }]) },
  });

  /** Stores the answer that an update holds, and returns the call that tells its sender. */
  async function take({ callback_query: press, message }: Update, inbox: Inbox): Promise<[string, object] | null> {
    if (String((press?.message ?? message)?.chat.id) !== chat) return null;
    if (press) {
      const text = await inbox.press(press.data ?? "", String(press.from.id));
      return ["answerCallbackQuery", { callback_query_id: press.id, text }];
    }
    if (!message?.text || !message.from) return null;
    const by = String(message.from.id);
    const [, number, words = message.text] = /^\/answer(?:@\w+)?\s+#?(\d{1,9})\s+(.+)/s.exec(message.text) ?? [];
    const replied = message.reply_to_message;
    const isToUs = replied && token.startsWith(`${replied.from?.id}:`);
    if (!number && !isToUs) return null;
    const card = number ? Number(number) : String(replied?.message_id);
    return [
      "sendMessage",
      { chat_id: chat, text: await inbox.answer(card, (card) => replyOf(words.trim(), card, by)) },
    ];
  }

  return {
    pace: chat.startsWith("-") ? [[1, 3_000]] : [[1, 1_000]],
    room: { fits: (text) => text.length <= 4_096, escape: defuse },
    send: async (message, signal) => ({
      ref: String((await call<Posted>("sendMessage", bodyOf(message), signal)).message_id),
    }),
    async update(ref, message, signal) {
      await call("editMessageText", { ...bodyOf(message), message_id: Number(ref) }, signal);
      return { ref };
    },
    async listen(inbox, signal) {
      const offset = inbox.position ? Number(inbox.position) : undefined;
      const poll = { offset, limit: 20, timeout: POLL_SECONDS, allowed_updates: ["message", "callback_query"] };
      const updates = await call<Update[]>("getUpdates", poll, signal, (POLL_SECONDS + 15) * 1000);
      // All are confirmed by now, and after a quiet week the numbers start again anywhere.
      if (updates.length === 0 && offset) await inbox.moveTo(null);
      for (const update of updates) {
        const courtesy = await take(update, inbox);
        await inbox.moveTo(String(update.update_id + 1));
        if (courtesy) await call(...courtesy, signal).catch(() => {});
      }
    },
  };
};

function replyOf(words: string, { options }: Card, by: string): Reply {
  const choice = /^\d+$/.test(words) ? Number(words) - 1 : -1;
  return choice in options ? { choice, by } : { text: words, by };
}
