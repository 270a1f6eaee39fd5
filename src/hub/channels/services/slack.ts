import { failure, post } from "../request.js";
import type { Service } from "../service.js";
import { escapeMarkup } from "../wording.js";

export const slack: Service = (settings) => {
  const url = settings.url("url");
  return {
    pace: [[1, 1_000]],
    room: { fits: (text) => text.length <= 3_000, escape: escapeMarkup },
    async send({ text }, signal) {
      const answer = await post(url, { text, mrkdwn: false, unfurl_links: false, unfurl_media: false }, signal);
      if (answer.ok && answer.text.trim() === "ok") return {};
      throw failure(answer, /invalid_token|no_service|team_disabled/.test(answer.text) ? "lasting" : undefined);
    },
  };
};
