import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { ExpressionBuilder } from "kysely";
import { privateDir } from "../host/home.js";
import { randomId } from "../host/id.js";
import type { Tables } from "./schema.js";

const fileIn = (home: string) => join(home, "machine");

/** Whether anything has been at work in this home on a shared journal. */
export const hasShared = (home: string) => existsSync(fileIn(home));

/** The lasting name of a home, among those that share a journal. Two homes on one host are two machines. */
export function machineOf(home: string): string {
  const file = fileIn(home);
  if (!existsSync(file)) {
    // Linked into place, so that two first commands agree and neither reads half a name.
    const draft = join(privateDir(home), `machine.${randomId(8)}`);
    writeFileSync(draft, `${hostname().replace(/\..*/, "")}-${randomId(6)}\n`, { mode: 0o600 });
    try {
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, "utf8").trim();
}

/** Machines may have their checkouts at one path, as containers do. A run with no machine is from before the journal was shared. */
export const isOfHome =
  (home: string) =>
  ({ eb, or }: ExpressionBuilder<Tables, "runs">) =>
    or([eb("machine", "is", null), eb("machine", "=", hasShared(home) ? machineOf(home) : "")]);

/** Where an owner's lock file can be looked at. A home that was copied, as in an image, has its name on several hosts. */
export const lockPlaceOf = (home: string) => `${machineOf(home)} ${hostname()}`;
