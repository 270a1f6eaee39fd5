/** What prompts are put together from. */

import { fenceFor } from "../../core/format.js";

type Part = string | false | null | undefined;

export const lines = (parts: Part[]) => parts.filter(Boolean).join("\n");
export const paragraphs = (parts: Part[]) => parts.filter(Boolean).join("\n\n");
export const section = (heading: string, body: Part) => body && `## ${heading}\n${body}`;
export const bullets = (items: Part[]) => lines(items.map((item) => item && `- ${item}`));

/** Text from a program or an agent, in a fence that it cannot close. */
export function quoted(text: string): string {
  const fence = fenceFor(text);
  return `${fence}text\n${text}\n${fence}`;
}
