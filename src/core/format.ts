export const dollars = (usd: number) => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function duration(ms: number): string {
  if (ms < 9_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds < 3600 && seconds % 60 };
  return Object.entries(parts)
    .flatMap(([unit, count]) => (count ? [`${count}${unit}`] : []))
    .join(" ");
}

export const wholeSeconds = (ms: number) => duration(Math.max(0, Math.round(ms / 1000) * 1000));

/** Keeps the start and the end, and says how much went. */
export function clip(text: string, most: number): string {
  if (text.length <= most) return text;
  const half = Math.floor(most / 2);
  return `${text.slice(0, half)}\n[${text.length - 2 * half} characters left out]\n${text.slice(-half)}`.toWellFormed();
}

export function oneLine(text: string, most: number): string {
  const line = text
    .slice(0, 4 * most)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line;
}

export const listSome = (items: string[], most = 5, total = items.length) =>
  items.slice(0, most).join(", ") + (total > most ? ` and ${total - most} more` : "");

/** A preset's command as a person would type it. */
export const asTyped = (command: string) =>
  command.replaceAll("{{TOOL_PATH}}", "autoloop").replace(/\{\{(STATE_DIR|PRESET_DIR)\}\}/g, "$$$1");

/** The first line, as a commit's subject. */
export const subjectOf = (text: string) => oneLine(text.split("\n", 1).join(), 72);

export const shortId = (id: string) => id.slice(0, 12);

/** Sums of cents pick up noise in their last digits. */
export const tidyCost = (usd: number | null) => (usd === null ? null : Number(usd.toFixed(6)));

/** Backticks, at least `fewest`, that nothing in the text can close. */
export const fenceFor = (text: string, fewest = 3) =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), fewest));

export const withoutReceipt = (message: string) => message.replace(/```(agent-)?autoloop.*/s, "");
