/** Plans: beside `xargs` and two other plan runners, and as they grow. */
import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { BIN, createLab, expectEqual, interleaved, type Lab, median, type Row, ratio } from "./lab.ts";

const PEERS = join(import.meta.dirname, "peers/node_modules");
const BUN = join(PEERS, `@oven/bun-linux-${process.arch === "arm64" ? "aarch64" : "x64"}/bin/bun`);

/** All that is on a runner's PATH besides the stand-ins, so that none can find a real agent. */
const TOOLS = "bash sh env which git cat grep mkdir rm sleep seq xargs df ps";

/** Finds its item where each runner names it. It commits only for ralphy, which leaves that to the agent. */
const CLAUDE = `case $1 in --version | -v) echo '2.1.0 (Claude Code)'; exit ;; esac
prompt="$AUTOLOOP_ITEM $* $(cat)"
[[ $prompt =~ (^|TASK:|Your\\ Task:\\ [^\\ ]+\\ -\\ )\\ ?Write\\ item-([0-9]+)\\ in\\ ([0-9]+)s ]] || exit 1
item=item-\${BASH_REMATCH[2]}.txt seconds=\${BASH_REMATCH[3]}
[ $seconds = 0 ] || sleep $seconds
echo done > $item
if [ -n "$AGENT_COMMITS" ]; then git add $item && git commit -qm "Write $item"; fi
echo '{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"<promise>COMPLETE</promise>"}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"<promise>COMPLETE</promise>"}'`;

/** Fails on a conflict marker in any file, and notes which items the tree held. */
const CHECK = `grep -rqE --exclude-dir=.git '^(<{7}|>{7}) ' . && exit 1
echo item-*.txt >> "$LAB/checked"`;

const titles = (seconds: number[]) => seconds.map((time, at) => `Write item-${at + 1} in ${time}s`);
const checklist = (items: string[]) => ({ "PLAN.md": items.map((title) => `- [ ] ${title}\n`).join("") });

type Runner = {
  name: string;
  files(items: string[]): Record<string, string>;
  command: string;
  /** On its PATH besides TOOLS. */
  tools?: string;
  verify?(lab: Lab): void;
};

const AUTOLOOP: Runner = {
  name: "autoloop",
  files: checklist,
  command: `"${BIN}" plan PLAN.md --agent claude --parallel 4 --review off --check check-tree`,
  verify(lab) {
    const sorted = (names: string) => String(names.match(/item-\d+/g)?.sort());
    const checked = new Set(lab.read("checked").split("\n").map(sorted));
    for (const commit of lab.sh("git rev-list --first-parent main -- 'item-*'").trim().split("\n"))
      if (!checked.has(sorted(lab.sh(`git ls-tree --name-only ${commit}`))))
        throw new Error("autoloop landed a tree that it had not checked");
  },
};

/** The peers have no sandbox, so the rows that compare with them leave bubblewrap off the PATH. */
const CONFINED: Runner = { ...AUTOLOOP, command: `${AUTOLOOP.command} --sandbox on`, tools: "bwrap" };

const XARGS: Runner = {
  name: "`xargs -P4`",
  files: (items) => ({ "items.txt": `${items.join("\n")}\n` }),
  command: "xargs -P4 -I{} claude {} < items.txt && git add -A && git commit -qm Items",
};

/** Its Markdown plans run serially; one `parallel_group` frees them all. */
const RALPHY: Runner = {
  name: "ralphy",
  files: (items) => ({
    "tasks.yaml": `tasks:\n${items.map((title) => `  - title: ${title}\n    parallel_group: 1\n`).join("")}`,
  }),
  command: `AGENT_COMMITS=1 "${PEERS}/ralphy-cli/dist/ralphy-linux-${process.arch}" \
    --claude --yaml tasks.yaml --parallel --max-parallel 4 --fast --no-browser`,
};

const RALPH_TUI: Runner = {
  name: "ralph-tui",
  files: (items) => ({
    "prd.json": JSON.stringify({
      name: "Items",
      userStories: items.map((title, at) => ({ id: `US-${at + 1}`, title, priority: 1, passes: false, dependsOn: [] })),
    }),
    ".ralph-tui/config.toml": 'configVersion = "2.1"\nautoCommit = true\niterationDelay = 0\n',
    ".gitignore": ".ralph-tui/\n",
  }),
  command: `"${BUN}" "${PEERS}/ralph-tui/dist/cli.js" run --prd prd.json --agent claude \
    --parallel 4 --direct-merge --delay 0 --iterations 0 --headless --no-setup --no-notify --no-sandbox`,
};

/** The wall time of one whole command in a fresh repository. Throws unless every item reached main. */
function time(runner: Runner, seconds: number[]): number {
  using lab = createLab(100, runner.files(titles(seconds)));
  lab.program("claude", CLAUDE);
  lab.program("check-tree", CHECK);
  const bin = join(lab.root, "bin");
  lab.sh(
    `for tool in ${TOOLS} ${runner.tools ?? ""}; do if path=$(type -P $tool); then ln -s "$path" "${bin}"; fi; done`,
  );
  symlinkSync(process.execPath, join(bin, "node"));
  const offline = lab.sh("if unshare -n true; then type -P unshare; fi").trim();
  const [program, ...args] = [...(offline ? [offline, "-n"] : []), "bash", "-c", runner.command];

  const start = performance.now();
  const { status, signal, stdout, stderr } = spawnSync(program, args, {
    cwd: lab.dir,
    env: { ...lab.env, PATH: bin, DO_NOT_TRACK: "1" },
    stdio: ["ignore", "pipe", "pipe"],
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    timeout: 60_000 + seconds.length * 2_000,
  });
  const wallMs = performance.now() - start;

  const onMain = new Set(lab.sh("git ls-tree --name-only main").split("\n"));
  const landed = seconds.filter((_, at) => onMain.has(`item-${at + 1}.txt`)).length;
  if (status !== 0 || landed < seconds.length)
    throw new Error(`${runner.name} landed ${landed} of ${seconds.length} items and ended with ${status ?? signal}`, {
      cause: `${stdout}${stderr}`.slice(-2000),
    });
  runner.verify?.(lab);
  return wallMs;
}

const inSeconds = (wallMs: number) => `${(wallMs / 1000).toFixed(1)} s`;

/** A peer that fails has no time, which makes the row a miss that says why. */
function timePeer(peer: Runner, seconds: number[]) {
  try {
    const wallMs = time(peer, seconds);
    return { wallMs, text: `${peer.name} ${inSeconds(wallMs)}` };
  } catch (error) {
    console.error(error);
    return { wallMs: Number.NaN, text: `not measured: ${error.message.split("\n")[0]}` };
  }
}

function sideBySide(work: string, seconds: number[], floorTarget: number, peerTarget: number): Row[] {
  // Our runs alternate with theirs, so that load falls on all alike.
  const runs = [time(AUTOLOOP, seconds)];
  const peers = [RALPHY, RALPH_TUI].map((peer) => {
    const result = timePeer(peer, seconds);
    runs.push(time(AUTOLOOP, seconds));
    return result;
  });
  const [ours, floor] = [median(runs), time(XARGS, seconds)];
  const hasSandbox = spawnSync("bwrap", ["--ro-bind", "/", "/", "true"]).status === 0;
  return [
    ratio(work, ours, floor, XARGS.name, floorTarget),
    ...(hasSandbox ? [ratio(`${work}, in the sandbox`, time(CONFINED, seconds), floor, XARGS.name)] : []),
    {
      work: `${work}, against the best peer`,
      ours: inSeconds(ours),
      against: peers.map(({ text }) => text).join(", "),
      value: Math.min(...peers.map(({ wallMs }) => wallMs)) / ours,
      unit: "x faster",
      target: peerTarget,
      higherIsBetter: true,
    },
  ];
}

export const plans = (): Row[] => [
  ...sideBySide("12 uneven items, 4 workers", [6, 1, 1, 1, 6, 1, 1, 1, 6, 1, 1, 1], 1.15, 2),
  ...sideBySide("12 items of 2 s, 4 workers", Array(12).fill(2), 1.12, 1),
];

function dryRun(count: number, target: number): Row {
  using lab = createLab(100, checklist(titles(Array(count).fill(0))));
  const args = ["plan", "PLAN.md", "--dry-run"];
  expectEqual(lab.autoloop(...args).items.length, count);
  const [floor, ours] = interleaved(
    [
      [process.execPath, "-e", "0"],
      [BIN, ...args, "--json"],
    ],
    { cwd: lab.dir, env: lab.env, maxBuffer: 2 ** 28 },
    11,
  );
  return ratio(`\`plan --dry-run --json\`, ${count.toLocaleString("en")} items`, ours, floor, "`node -e 0`", target);
}

export function planScale(): Row[] {
  const instant = (count: number) => time(AUTOLOOP, Array(count).fill(0));
  // Start-up would flatter the longer plan. A plan of one item a worker pays all of it, worktrees included.
  const startUp = median([4, 4, 4].map(instant));
  // Short plans run on both sides of the long one, so that a change in the machine's speed falls on both sizes.
  const sizes = [50, 50, 50, 500, 50, 50, 50];
  const perItem = sizes.map((count) => (instant(count) - startUp) / (count - 4));
  const [long, short] = [500, 50].map((size) => median(perItem.filter((_, at) => sizes[at] === size)));
  return [
    ratio("An item of a 500-item plan, less start-up", long, short, "of a 50-item plan", 1.3),
    dryRun(50, 3),
    dryRun(10_000, 30),
  ];
}
