/** The routes of @mobrienv/autoloop's dashboard. Their project is the one that the server was started in. */

import { startDetached } from "../../api/drive/detached.js";
import { guide } from "../../api/drive/steer.js";
import { presets } from "../../api/presets/presets.js";
import { artifacts } from "../../api/runs/artifacts.js";
import { showLoop } from "../../api/runs/loop.js";
import { journalLines } from "../../api/runs/timeline.js";
import { candidatesFor, documentOf, runGroups } from "../../api/views/peer.js";
import { AutoloopError } from "../../host/errors.js";
import type { PlainCall, PlainHandle } from "../call.js";
import { deskOf } from "../desk.js";
import { eventStream } from "../event-stream.js";
import { ALWAYS, fieldsOf, required, send, wholeOf } from "../exchange.js";

const LONGEST_TEXT = 10_000;

const placeOf = (call: PlainCall) => ({ cwd: call.site.dir, env: deskOf(call).env });
const runOf = (call: PlainCall) => ({ ...placeOf(call), runId: call.params[0] ?? "" });

export const listRuns: PlainHandle = ({ site }) => runGroups(site);

export const streamRuns: PlainHandle = (call) => eventStream(call, async () => ({ runs: await runGroups(call.site) }));

export const showRun: PlainHandle = (call) =>
  showLoop(runOf(call)).catch(async (error) => {
    if (!(error instanceof AutoloopError && error.code === "ambiguous_run")) throw error;
    send(call.response, 409, { error: error.message, candidates: await candidatesFor(call.site, runOf(call).runId) });
  });

export const runEvents: PlainHandle = async (call) => {
  const { rows, isCut } = await journalLines({ ...runOf(call), limit: wholeOf(call.query.get("limit"), "limit") });
  return { events: rows, isCut };
};

export const runArtifacts: PlainHandle = (call) => artifacts(runOf(call));

export const runDocument: PlainHandle = async ({ site, params: [id = ""], query, response }) => {
  const text = await documentOf(site, id, required(query.get("path") ?? "", "path"));
  response.writeHead(200, { ...ALWAYS, "content-type": "text/markdown; charset=utf-8" }).end(text);
};

export const listPresets: PlainHandle = async (call) => ({ presets: await presets(placeOf(call)) });

/** With no preset, the prompt is a goal. */
export const startRun: PlainHandle = async (call) => {
  const { prompt, preset } = fieldsOf(call.body, { prompt: LONGEST_TEXT, preset: 1_000 });
  const goal = required(prompt?.trim(), "prompt");
  const started = await startDetached(
    preset ? { kind: "preset", preset, goal } : { kind: "goal", goal },
    placeOf(call),
  );
  const { pid } = await showLoop({ ...placeOf(call), runId: started.runId });
  send(call.response, 202, { status: "accepted", pid, ...started });
};

export const guideRun: PlainHandle = (call) =>
  guide(required(fieldsOf(call.body, { message: LONGEST_TEXT }).message, "message"), runOf(call));
