/** The MCP server, through the official client. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { NODE } from "./commands.ts";
import { addPastRuns, addRun, PAST_RUNS } from "./history.ts";
import { BIN, createLab, expectEqual, inTurns, interleaved, type Lab, type Row, ratio } from "./lab.ts";
import { RELAY } from "./rounds.ts";

const AGENT = "if [ $AUTOLOOP_ROLE = reviewer ]; then autoloop emit review.passed; else touch made; fi; echo Done.";
const FIX = { goal: "Make the file", agent: AGENT, check: ["test -f made"] };

export async function connect({ dir, env }: Lab) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: BIN, args: ["mcp"], cwd: dir, env }));
  await client.listTools();
  async function call(name: string, input: Record<string, unknown>) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input });
    if (isError) throw new Error(JSON.stringify(content));
    return structuredContent as Record<string, unknown>;
  }
  return { call, ping: () => client.ping(), [Symbol.asyncDispose]: () => client.close() };
}

export async function mcp(): Promise<Row[]> {
  using small = createLab(20, RELAY);
  using large = createLab(20, RELAY);
  addPastRuns(large, PAST_RUNS);
  const ids = [addRun(small, 3), addRun(large, 3)];
  await using servers = new AsyncDisposableStack();
  const [floor] = interleaved([NODE], {}, 11);
  const [start] = await inTurns(7, async () => servers.use(await connect(small)));
  const both = [servers.use(await connect(small)), servers.use(await connect(large))];
  const rows = [ratio("`mcp`: start, and list the tools", start, floor, "`node -e 0`")];

  const inputs = { watch_run: (at: number) => ({ runId: ids[at] }), read_report: () => ({}), list_runs: () => ({}) };
  for (const [name, input] of Object.entries(inputs)) {
    const [few, many] = await inTurns(
      41,
      ...both.map(
        ({ call }, at) =>
          () =>
            call(name, input(at)),
      ),
    );
    rows.push(ratio(`\`${name}\`, 10,000 past runs`, many, few, "1 run", 2));
  }

  const [byCommand, byTool] = await inTurns(
    7,
    () => {
      small.sh("rm -f made");
      expectEqual(small.autoloop("run", FIX.goal, "--agent", FIX.agent, "--check", FIX.check[0]).outcome, "verified");
    },
    async () => {
      small.sh("rm -f made");
      const { runId } = await both[0].call("start_run", FIX);
      expectEqual((await both[0].call("watch_run", { runId })).status, "verified");
    },
  );
  return [...rows, ratio("a goal to `verified`, by `start_run` and `watch_run`", byTool, byCommand, "`autoloop run`")];
}
