import { expect } from "vitest";
import { STATE_VERSION } from "../../src/core/state.js";
import { withJournal } from "../../src/journal/journal.js";
import { append, loadRun } from "../../src/journal/log.js";
import { onBoth } from "./both.js";

onBoth("a long run with an older release's snapshot is replayed only once", async ({ create }) => {
  const project = create({ builder: ["autoloop emit continue more; say Later."] });
  const { runId } = await project.run("--check", "true", "--max-iterations", "1");
  await withJournal(project, async ({ database }) => {
    let view = await loadRun(database, runId);
    while (view.seq < 120) view = await append(database, view, { type: "guidance.added", text: "Go on." });
    await database.updateTable("snapshots").set({ state_version: 0, state: "{}" }).execute();
    expect((await loadRun(database, runId)).state).toEqual(view.state);
    expect(await database.selectFrom("snapshots").selectAll().execute()).toMatchObject([
      { seq: 120, state_version: STATE_VERSION },
    ]);
    expect((await loadRun(database, runId)).state).toEqual(view.state);
  });
});
