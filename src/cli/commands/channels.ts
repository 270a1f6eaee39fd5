import { listChannels, testChannels } from "../../api/hub/channels.js";
import { wholeSeconds } from "../../core/format.js";
import { report } from "../output.js";
import { terminalLines } from "../screens/sheet.js";
import type { Handler } from "../table.js";

const RESULT_STYLES = { sent: "green", skipped: "yellow", failed: "red" } as const;

const ago = (time: string | null) => time && `${wholeSeconds(Date.now() - Date.parse(time))} ago`;

export const channelsCommand: Handler = async (_, flags) =>
  report({ channels: await listChannels() }, flags, ({ channels }, paint) => {
    if (channels.length === 0)
      return ['No channel is configured. Add one under "channels" in config.json: see docs/channels.md.'];
    const rows = channels.map(({ id, use, state, takesAnswers, waiting, lastSentAt }) => [
      ...[id, use, state, takesAnswers ? "yes" : "no", waiting, ago(lastSentAt)],
    ]);
    const remarks = channels.flatMap(({ id, note, lastError, lastErrorAt }) => [
      ...(note ? [paint("yellow", `${id}: ${note}.`)] : []),
      ...(lastError ? [paint("red", `${id}${lastErrorAt ? `, ${ago(lastErrorAt)}` : ""}: ${lastError}`)] : []),
    ]);
    const table = terminalLines(
      [{ head: ["channel", "use", "state", "answers", "waiting", "last sent"], rows }],
      paint,
    );
    return remarks.length > 0 ? [...table, "", ...remarks] : table;
  });

export const testCommand: Handler = async ([id], flags) => {
  const channels = await testChannels(id);
  report({ channels }, flags, (_, paint) =>
    channels.map(
      ({ id, result, detail }) =>
        `${paint(RESULT_STYLES[result], result.padEnd(7))}  ${paint("plain", detail ? `${id}: ${detail}` : id)}`,
    ),
  );
  return channels.some(({ result }) => result === "failed") ? 2 : 0;
};
