import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { findProgram } from "../../../host/path.js";
import { ChannelError, type Message, type Service } from "../service.js";
import { escapeMarkup } from "../wording.js";

const TIMEOUT_MS = 10_000;

/** The text goes in as arguments, never as AppleScript. */
const SCRIPT = ["on run argv", "display notification (item 1 of argv) with title (item 2 of argv)", "end run"];

export const desktop: Service = ({ env }) => {
  const isMac = process.platform === "darwin";
  const name = isMac ? "osascript" : "notify-send";
  const program = findProgram(name, env);
  const hasDisplay = isMac || env.DISPLAY || env.WAYLAND_DISPLAY;
  const note = hasDisplay ? (program ? undefined : `${name} is not installed`) : "there is no display";
  const argumentsOf = ({ title, text }: Message) =>
    isMac ? [...SCRIPT.flatMap((line) => ["-e", line]), "--", text, title] : ["-a", "autoloop", "--", title, text];
  return {
    pace: [[5, 10_000]],
    room: {
      fits: (text) => text.length <= 1_000,
      // notify-send expands backslashes in the body, and many desktops read it as markup.
      escape: isMac ? undefined : (text) => escapeMarkup(text).replaceAll("\\", "\\\\"),
      hasTitle: true,
    },
    isLocal: true,
    note,
    async send(message, signal) {
      if (note || !program) return { isSkipped: true };
      await promisify(execFile)(program, argumentsOf(message), { env, signal, timeout: TIMEOUT_MS }).catch((error) => {
        throw new ChannelError("passing", `${name} failed: ${error.stderr || (error.code ?? error.signal)}`);
      });
      return {};
    },
  };
};
