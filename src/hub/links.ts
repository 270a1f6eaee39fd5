/** Links that let whoever holds one answer one card. */
import { createHmac } from "node:crypto";
import { join } from "node:path";
import type { Card } from "./card.js";
import { secretIn } from "./secrets.js";

type Linked = Pick<Card, "id" | "createdAt">;

/** The time is signed too, since a restored journal uses a number again. Hex, which no chat takes for markup. */
export function linkToken(home: string, { id, createdAt }: Linked): string {
  const signature = createHmac("sha256", secretIn(join(home, "link.key"))).update(`${id} ${createdAt}`);
  return `${id}-${signature.digest("hex").slice(0, 32)}`;
}

export const answerLink = (home: string, publicUrl: string, card: Linked) =>
  `${publicUrl.replace(/\/+$/, "")}/c/${linkToken(home, card)}`;
