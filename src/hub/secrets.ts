import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { brokenEnvironment } from "../host/errors.js";

export const newSecret = () => randomBytes(32).toString("base64url");

export const sha256 = (data: string | Buffer) => hash("sha256", data);

/** Takes the same time wherever they differ, and whatever their lengths. */
export const isSameSecret = (given: string, expected: string) =>
  timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));

/** Made on first use. Of two processes that make it at once, both get the first one's. */
export function secretIn(file: string): string {
  if (!existsSync(file)) {
    const part = `${file}.${process.pid}`;
    writeFileSync(part, `${newSecret()}\n`, { mode: 0o600, flush: true });
    try {
      linkSync(part, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(part);
    }
  }
  const secret = readFileSync(file, "utf8").trim();
  if (secret) return secret;
  throw brokenEnvironment("empty_secret", `${file} is empty.`, "Delete it, and a new secret will be made.");
}
