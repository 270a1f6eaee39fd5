/** What prompts are put together from. */

type Part = string | false | null | undefined;

export const lines = (parts: Part[]) => parts.filter(Boolean).join("\n");
export const paragraphs = (parts: Part[]) => parts.filter(Boolean).join("\n\n");
export const section = (heading: string, body: Part) => body && `## ${heading}\n${body}`;
export const bullets = (items: Part[]) => lines(items.map((item) => item && `- ${item}`));

/** Text from a program or an agent, in a fence that it cannot close. */
export function quoted(text: string): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}
