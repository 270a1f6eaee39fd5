import { failure, post, under } from "../request.js";
import type { Service } from "../service.js";
import { misconfigured, TOKEN } from "../settings.js";

const QUOTA_REST_SECONDS = 3_600;

export const resend: Service = (settings) => {
  const url = under(settings.url("server", "https://api.resend.com"), "emails");
  const apiKey = settings.hide(settings.optional("apiKey", TOKEN, "one word") ?? settings.env.RESEND_API_KEY);
  if (!apiKey) throw misconfigured('"apiKey" is missing, and RESEND_API_KEY is not set');
  const from = settings.text("from", /^.+@.+$/, "the sender's address");
  const to = settings.list("to") ?? [];
  if (to.length < 1 || to.length > 50) throw misconfigured('"to" must be an address, or a list of up to 50');
  return {
    pace: [[2, 1_000]],
    room: { fits: (text) => text.length <= 50_000 },
    async send({ title, text, key }, signal) {
      const headers = { authorization: `Bearer ${apiKey}`, "idempotency-key": key };
      const answer = await post<{ id: string; name: string }>(url, { from, to, subject: title, text }, signal, {
        headers,
      });
      const { id, name = "" } = answer.json;
      // The second is an earlier try that got through, in other words.
      if ((answer.ok && id) || name === "invalid_idempotent_request") return {};
      // Whatever it can find wrong with a request comes from config.json.
      const fault = [400, 422].includes(answer.status) ? "lasting" : undefined;
      throw failure(answer, fault, name.endsWith("quota_exceeded") ? QUOTA_REST_SECONDS : 0);
    },
  };
};
