/** The commands that change the user's files or journal, each set up afresh, beside the least that does the same. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { addPastRuns } from "./history.ts";
import { createLab, expectEqual, type Lab, median, ms, type Row } from "./lab.ts";
import { RELAY } from "./rounds.ts";

const USUAL = 100;
const TURNS = 3;
const CHANGE_ALL = 'for file in src/*/*; do echo "changed $RANDOM" > $file; done';
const CHECK = "grep -q changed src/0/1.txt";

function timed(lab: Lab, script: string): number {
  const start = performance.now();
  lab.sh(script);
  return performance.now() - start;
}

function changeAll(lab: Lab, ...flags: string[]): string {
  lab.program("agent", `${CHANGE_ALL}; echo Done.`);
  return lab.autoloop("run", "Change every file", "--agent", "agent", "--check", CHECK, "--review", "off", ...flags)
    .runId;
}

/** Each gives our time and the floor's. */
type Feature = { floor: string; time(lab: Lab): [number, number] };

const takingBack = (command: (runId: string) => string[]): Feature => ({
  floor: "`git reset --hard`",
  time(lab) {
    const { wallMs } = lab.autoloop(...command(changeAll(lab)));
    expectEqual(lab.sh("git status --short"), "");
    lab.sh(CHANGE_ALL);
    return [wallMs, timed(lab, "git reset -q --hard")];
  },
});

const COPY_JOURNAL = "cp $LAB/.autoloop/journal.db $LAB/copy.db; sync $LAB/copy.db; rm $LAB/copy.db";

function backUp(lab: Lab) {
  const folder = join(lab.root, "backup");
  rmSync(folder, { recursive: true, force: true });
  return { folder, wallMs: lab.autoloop("backup", folder).wallMs };
}

const FEATURES: Record<string, Feature> = {
  "`rewind`": takingBack((runId) => ["rewind", runId, "0"]),
  "`undo`": takingBack((runId) => ["undo", runId]),
  "`worktree merge`": {
    floor: "git's commit, merge and removal",
    time(lab) {
      const { wallMs } = lab.autoloop("worktree", "merge", changeAll(lab, "--worktree"));
      lab.sh(`${CHECK}; git reset -q --hard HEAD~; git worktree add -q -B bare ../bare; cd ../bare; ${CHANGE_ALL}`);
      const floor = timed(lab, "git -C ../bare commit -qam Bare; git merge -q bare; git worktree remove ../bare");
      lab.sh("git reset -q --hard HEAD~");
      return [wallMs, floor];
    },
  },
  "`backup`": { floor: "`cp` of the journal", time: (lab) => [backUp(lab).wallMs, timed(lab, COPY_JOURNAL)] },
  "`restore`": {
    floor: "`cp` of the journal",
    time: (lab) => [lab.autoloop("restore", backUp(lab).folder, "--yes").wallMs, timed(lab, COPY_JOURNAL)],
  },
};

export function recovery(): Row[] {
  using open = new DisposableStack();
  const labs = [USUAL, USUAL * 10].map((size) => {
    const lab = open.use(createLab(size, RELAY));
    addPastRuns(lab, size * 10);
    lab.sh("git commit -qam Relay");
    return lab;
  });
  return Object.entries(FEATURES).map(([name, { floor, time }]) => {
    const turns = Array.from({ length: TURNS }, () => labs.flatMap(time));
    const [usual, , tenfold, floorMs] = turns[0].map((_, at) => median(turns.map((turn) => turn[at])));
    const against = `usual size ${ms(usual)}; ${floor} ${ms(floorMs)}`;
    return { work: `${name}, tenfold`, ours: ms(tenfold), against, value: tenfold / floorMs, unit: "x" };
  });
}
