/** What `autoloop channels` and `channels test` do. Both work with or without a running hub. */

import { randomUUID } from "node:crypto";
import { isoOrNull } from "../../host/clock.js";
import { badInput } from "../../host/errors.js";
import { homeDir } from "../../host/home.js";
import { didYouMean } from "../../host/suggest.js";
import { type Channel, faultIn, openChannels } from "../../hub/channels/channel.js";
import { messageOf } from "../../hub/channels/courier.js";
import { tryPlugin } from "../../hub/channels/plugin.js";
import { recover, settingsOf } from "../../hub/channels/trouble.js";
import { readHubConfig } from "../../hub/config.js";
import { type ChannelRow, changeChannel, channelRow, countOwed } from "../../journal/deliveries.js";
import { withJournal } from "../../journal/journal.js";
import type { PlaceOptions } from "../drive/options.js";

export type ChannelState = {
  id: string;
  /** `http` for a program that takes its cards from the HTTP API. */
  use: string;
  state: "ready" | "retrying" | "stopped" | "misconfigured";
  takesAnswers: boolean;
  /** Messages in the outbox. */
  waiting: number;
  lastSentAt: string | null;
  lastError: string | null;
  lastErrorAt: string | null;
  note: string | null;
};

export type ChannelTest = { id: string; result: "sent" | "skipped" | "failed"; detail: string | null };

const TEST = { title: "A test from autoloop", text: "Cards will arrive here.", options: [], closing: "" };
const TEST_MS = 30_000;

export async function listChannels({ env = process.env }: PlaceOptions = {}): Promise<ChannelState[]> {
  const channels = await openChannels(readHubConfig(env), env);
  return withJournal({ home: homeDir(env), env }, async ({ database }) => {
    const rows = await database.selectFrom("channels").selectAll().orderBy("id").execute();
    const remote = rows.filter(
      ({ id, settings }) => settings === null && !channels.some((channel) => channel.id === id),
    );
    const stateOf = async (id: string, row?: ChannelRow): Promise<ChannelState> => ({
      id,
      use: "http",
      state: row?.stopped ? "stopped" : row?.failures ? "retrying" : "ready",
      takesAnswers: true,
      waiting: await countOwed(database, id),
      lastSentAt: isoOrNull(row?.sent_at ?? null),
      lastError: row?.error ?? null,
      lastErrorAt: isoOrNull(row?.error_at ?? null),
      note: null,
    });
    const configured = channels.map(async (channel): Promise<ChannelState> => {
      // The troubles of other settings are not this channel's.
      const row = rows.find(({ id, settings }) => id === channel.id && settings === settingsOf(channel));
      const state = { ...(await stateOf(channel.id, row)), use: channel.use };
      if (channel.kind === "plugin") return state;
      if (channel.kind === "service")
        return { ...state, takesAnswers: !!channel.sender.listen, note: channel.sender.note ?? null };
      return { ...state, state: "misconfigured", takesAnswers: false, lastError: channel.problem };
    });
    return Promise.all([...configured, ...remote.map((row) => stateOf(row.id, row))]);
  });
}

/** Sends one message outside the outbox. A channel that had stopped goes on if it arrives. */
export async function testChannels(id?: string, { env = process.env }: PlaceOptions = {}): Promise<ChannelTest[]> {
  const config = readHubConfig(env);
  const ids = Object.keys(config.channels);
  if (id === undefined ? ids.length === 0 : !ids.includes(id)) {
    const next = didYouMean(id ?? "", ids, `Add it under "channels" in ${config.folder}/config.json.`);
    throw badInput("no_channel", id === undefined ? "No channel is configured." : `No channel is named ${id}.`, next);
  }
  const channels = (await openChannels(config, env)).filter((channel) => (id ?? channel.id) === channel.id);
  return withJournal({ home: homeDir(env), env }, ({ database }) =>
    Promise.all(
      channels.map(async (channel) => {
        const test = await tryOut(channel);
        const [settings, row] = [settingsOf(channel), await channelRow(database, channel.id)];
        // A hub that runs on other settings learns nothing from these.
        if (channel.kind === "misconfigured" || (row.settings ?? settings) !== settings) return test;
        if (test.result === "sent") await recover(database, channel.id);
        const news = test.result === "failed" ? { error: test.detail, error_at: Date.now() } : { sent_at: Date.now() };
        if (test.result !== "skipped") await changeChannel(database, channel.id, { ...news, settings });
        return test;
      }),
    ),
  );
}

async function tryOut(channel: Channel): Promise<ChannelTest> {
  const { id } = channel;
  if (channel.kind === "misconfigured") return { id, result: "failed", detail: channel.problem };
  try {
    if (channel.kind === "plugin")
      return await tryPlugin(channel, TEST, TEST_MS).then(() => ({ id, result: "sent", detail: null }));
    const { isSkipped } = await channel.sender.send(
      messageOf(channel, TEST, randomUUID()),
      AbortSignal.timeout(TEST_MS),
    );
    return { id, result: isSkipped ? "skipped" : "sent", detail: channel.sender.note ?? null };
  } catch (error) {
    return { id, result: "failed", detail: faultIn(channel, error).message };
  }
}
