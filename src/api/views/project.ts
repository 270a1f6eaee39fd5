/** What is asked of one project at a time. */

import { existsSync } from "node:fs";
import { AGENT_NAMES } from "../../agents/names.js";
import { findMemory, memory as memoryOf } from "../notes/memory.js";
import { chains, presets } from "../presets/presets.js";
import { stats as statsOf } from "../runs/stats.js";
import { type Desk, projectsOf } from "./lines.js";

const PAGE_SIZE = 50;

type Choice = { project?: string };

async function chosen(desk: Desk, choice: Choice) {
  const projects = (await projectsOf(desk)).filter((root) => existsSync(root));
  const project = choice.project ?? projects[0] ?? desk.dir;
  return { about: { project, projects }, place: { cwd: project, env: desk.env } };
}

/** Newest first. */
export async function memory(desk: Desk, { search, skip = 0, ...choice }: Choice & { search?: string; skip?: number }) {
  const { about, place } = await chosen(desk, choice);
  const all = search?.trim() ? await findMemory(search, place) : (await memoryOf(place)).project;
  const end = skip + PAGE_SIZE;
  return { ...about, entries: all.toReversed().slice(skip, end), older: end < all.length ? end : null };
}

export async function stats(desk: Desk, choice: Choice) {
  const { about, place } = await chosen(desk, choice);
  return { ...about, ...(await statsOf(place)) };
}

/** What a run there could be started with. */
export async function choices(desk: Desk, choice: Choice) {
  const { about, place } = await chosen(desk, choice);
  return {
    ...about,
    presets: (await presets(place)).map(({ name, description }) => ({ name, description })),
    chains: await chains(place),
    agents: AGENT_NAMES,
  };
}
