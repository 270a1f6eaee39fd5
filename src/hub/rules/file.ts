/** Reading rules.json. */

import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { listSome, plural } from "../../core/format.js";
import { readEditedOrEmpty, requireBounded } from "../../host/edited.js";
import { AutoloopError, badInput } from "../../host/errors.js";
import { orElse } from "../../host/files.js";
import { userHome } from "../../host/home.js";
import { readHubConfig } from "../config.js";
import { withDefaults } from "./defaults.js";
import { type Fault, faultLine, pathText, placed, syntaxFault } from "./places.js";
import { checkRelations } from "./relations.js";
import type { Rules } from "./rules.js";
import { type RulesFile, rulesFile } from "./schema.js";
import type { Complain, Path } from "./shape.js";

const MOST_FAULTS = 200;

export class BrokenRules extends AutoloopError {
  readonly faults: Fault[];

  constructor(file: string, faults: Fault[]) {
    const lines = faults.map((fault) => faultLine(file, fault));
    const message = [`The rules have ${plural(faults.length, "fault")}:`, ...lines].join("\n");
    super("input", "bad_rules", message, "Fix the file, then run `autoloop check`.");
    this.faults = faults;
  }
}

/** Throws one error that lists every fault. */
export function readRules(file: string, env: NodeJS.ProcessEnv): { rules: Rules; warnings: string[] } {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw badInput("no_rules", `There is no rules file at ${file}.`, "`autoloop rules init` writes one to start from.");
  return parseRules(readEditedOrEmpty(file, { code: "bad_rules", mostMb: 1 }), file, env);
}

export function parseRules(text: string, file: string, env: NodeJS.ProcessEnv): { rules: Rules; warnings: string[] } {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new BrokenRules(file, [syntaxFault(text, error as Error)]);
  }
  requireBounded(value, file, "bad_rules");
  const faults: { path: Path; message: string }[] = [];
  const complain: Complain = (path, message) => void (faults.length < MOST_FAULTS && faults.push({ path, message }));
  const written = rulesFile.read(value, [], complain);
  const configured = orElse([], () => Object.keys(readHubConfig(env).channels));
  if (written) checkRelations(written, configured, complain);
  if (!written || faults.length > 0) throw new BrokenRules(file, placed(text, faults));
  const version = createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 12);
  return { rules: withDefaults(written, version, userHome(env)), warnings: warningsOf(written) };
}

function warningsOf(file: RulesFile): string[] {
  const idle = [
    ...["workerOffline", "policy", "people"].filter((name) => name in file),
    ...file.rules.flatMap((rule, at) => ("priority" in rule ? pathText(["rules", at, "priority"]) : [])),
  ];
  return idle.length > 0 ? [`${listSome(idle, 10)}: accepted from Agent Autoloop, but without effect here.`] : [];
}
