/** One read-only round that judges a diff. The pull request is never checked out, so none of its code or settings run. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveAgent } from "../../agents/resolve.js";
import { runAgent } from "../../agents/round.js";
import type { Review } from "../../core/evidence.js";
import { closingObject } from "../../core/payload.js";
import type { Usage } from "../../core/round.js";
import { paragraphs, section } from "../../engine/prompts/parts.js";
import { brokenEnvironment } from "../../host/errors.js";
import { packageFile } from "../../host/package.js";
import { Supervisor } from "../../host/supervisor.js";
import { readConfig } from "../../workflows/config.js";
import type { Call } from "./script.js";

const LIMITS = { timeoutMs: 20 * 60_000, idleTimeoutMs: 10 * 60_000 };
const MOST_USD = 5;

export async function reviewDiff({ place, settings }: Call, diff: string, points: string | null): Promise<Review> {
  const { dir: project, env } = place;
  const usual = settings.agent ? {} : readConfig(project, project, () => {}, env);
  const agent = resolveAgent(
    { agent: settings.agent || usual.agent, model: settings.model || usual.model },
    project,
    env,
  );
  const instructions = readFileSync(packageFile("templates", "rules", "pr-delivery", "review.md"), "utf8").trim();
  const dir = mkdtempSync(join(tmpdir(), "autoloop-review-"));
  const supervisor = new Supervisor(`review${process.pid}`);
  const usageFile = join(dir, "usage.json");
  // The hub counts what a command writes here.
  const reportSpend = ({ costUsd, inputTokens, outputTokens }: Usage) =>
    env.AUTOLOOP_USAGE_FILE &&
    writeFileSync(
      env.AUTOLOOP_USAGE_FILE,
      JSON.stringify({ cost_usd: costUsd, input_tokens: inputTokens, output_tokens: outputTokens }),
    );
  try {
    writeFileSync(join(dir, "change.diff"), diff);
    const { report, closingWords } = await runAgent(supervisor, {
      launch: {
        ...{ agent, dir, readOnly: true, resume: null, budgetUsd: MOST_USD, outboxDir: dir, usageFile },
        env: { ...env, AUTOLOOP_ROLE: "reviewer", AUTOLOOP_USAGE_FILE: usageFile },
      },
      prompt: paragraphs([instructions, section("The project's own points", points)]),
      ...{ stdoutFile: join(dir, "stdout"), stderrFile: join(dir, "stderr"), ...LIMITS },
      signal: new AbortController().signal,
      onProgress: ({ usage }) => reportSpend(usage),
      isWriting: async () => false,
    });
    reportSpend(report.usage);
    const { approved, findings } = closingObject(closingWords) ?? {};
    if (report.end.kind === "completed" && typeof approved === "boolean")
      return { approved, findings: String(findings ?? "") };
    const why = "message" in report.end ? report.end.message : report.end.kind;
    throw brokenEnvironment("review_failed", `The reviewer gave no verdict (${why}).`, "It is asked again later.");
  } finally {
    supervisor.close();
    rmSync(dir, { recursive: true, force: true });
  }
}
