/** The rules in force: the file's while this hub leads, and otherwise the leader's. */
import { statSync } from "node:fs";
import { explain } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { rulesPath } from "../config.js";
import { readRules } from "../rules/file.js";
import type { Rules } from "../rules/rules.js";
import { adoptRules, reportBrokenRules, storedRules } from "../rules/stored.js";
import type { Dispatch } from "./dispatch.js";

export class Rulebook {
  rules!: Rules;
  readonly #hub: Dispatch;
  /** Of the file as it was last taken in, and as it last showed a fault. */
  #stamp: string | undefined;
  #suspect: string | undefined;
  #following: string | undefined;

  constructor(hub: Dispatch) {
    this.#hub = hub;
  }

  /** For a hub that comes to lead: it reads the file, changed or not. */
  takeOver(): Promise<void> {
    this.#stamp = this.#following = undefined;
    return this.reload();
  }

  async reload(): Promise<void> {
    const hub = this.#hub;
    const { journal, env, log } = hub.options;
    const file = rulesPath(env);
    const stamp = orElse("", () => {
      const { ino, size, ctimeNs } = statSync(file, { bigint: true });
      return `${file} ${ino} ${size} ${ctimeNs}`;
    });
    const isFirst = this.#stamp === undefined;
    if (stamp === this.#stamp) return;
    let read: ReturnType<typeof readRules>;
    try {
      read = readRules(file, env);
    } catch (error) {
      // An editor may be half way through saving, so a fault counts only when the same file shows it twice.
      if (!isFirst && this.#suspect !== stamp) {
        this.#suspect = stamp;
        return;
      }
      const lastGood = await storedRules(journal.database);
      if (!lastGood) throw error;
      this.rules = lastGood;
      await hub.fleet?.learn(lastGood);
      await hub.decide((step) => reportBrokenRules(step, explain(error)));
      log(`${explain(error).message}\nThe last good rules are still running.`);
      this.#stamp = stamp;
      return;
    }
    await hub.fleet?.learn(read.rules);
    await hub.decide((step) => adoptRules(step, read.rules));
    [this.rules, this.#stamp, this.#suspect] = [read.rules, stamp, undefined];
    if (!isFirst) log(`Reloaded ${file}.`);
    for (const warning of read.warnings) log(warning);
  }

  /** An event is routed by the leader's rules, whichever hub it comes to. */
  async follow(leader: string): Promise<void> {
    const { journal, env, log } = this.#hub.options;
    const own = () => readRules(rulesPath(env), env).rules;
    this.rules = (await storedRules(journal.database)) ?? own();
    const following = `${leader} ${this.rules.version}`;
    if (following === this.#following) return;
    this.#following = following;
    log(`The hub on ${leader} leads. This one takes events, and stands by.`);
    if (orElse(null, own)?.version !== this.rules.version)
      log(`${rulesPath(env)} differs from the leader's rules, and would replace them if this hub came to lead.`);
  }
}
