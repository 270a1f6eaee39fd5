import type { PresetRef } from "./find.js";
import { type PresetRequest, presetSpec } from "./spec.js";

export type PresetCall = PresetRequest & { moreAgentArgs?: string[] };

/** `moreAgentArgs` go after whichever arguments the layers of settings leave the agent with. */
export function calledSpec(ref: PresetRef, goal: string | null, { moreAgentArgs = [], ...request }: PresetCall) {
  if (moreAgentArgs.length === 0) return presetSpec(ref, goal, request);
  const { args } = presetSpec(ref, goal, { ...request, warn() {} }).spec.agent;
  return presetSpec(ref, goal, { ...request, asked: { ...request.asked, agentArgs: [...args, ...moreAgentArgs] } });
}
