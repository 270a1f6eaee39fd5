import { describe, expect } from "vitest";
import { APPROVE, FIX, flat, SOUND, until, write } from "../support/project.js";
import { test } from "../support/quick-check.js";

const ONE_ROUND = { outcome: "verified", iterations: 1 };
const apiError = (status: number, text: string) =>
  `event '{"type":"result","subtype":"success","is_error":true,"api_error_status":${status},"result":"${text}"}'; exit 1`;
const limitEvent = (status: string, seconds: number) =>
  `event '{"type":"rate_limit_event","rate_limit_info":{"status":"${status}","resetsAt":'$(($(date +%s) + ${seconds}))'}}'`;
const waits = async (project) =>
  (await project.json("inspect", "journal")).filter(({ type }) => type === "wait.started");

describe("F22 usage limit", () => {
  const notice = (code: number) =>
    `echo "You've hit your limit · resets $(TZ=Asia/Tokyo date -d '+20 minutes' +%-I:%M%P) (Asia/Tokyo)"; exit ${code}`;
  const cases = {
    "with exit code 0": { builder: [notice(0), FIX] },
    "with exit code 1": { builder: [notice(1), FIX] },
    "in a review": { reviewer: [notice(0), APPROVE] },
    "in Claude's stream": {
      as: "claude",
      builder: [`${limitEvent("rejected", 1200)}; ${apiError(429, "You have hit your limit")}`, FIX],
    },
  };
  test.for(Object.entries(cases))("%s it is waited out, and costs no round", async ([, setup], { create }) => {
    const project = create({ ...setup, fakeClock: true });
    const { seen, done } = project.launch("--max-iterations", "1", "--max-runtime", "5m");
    await until(() => /waiting +for the usage limit to reset, until .*\d\d:\d\d/.test(seen.stderr));
    await project.pass(1000);
    expect(await project.json("status")).toMatchObject({
      loops: [{ status: "sleeping" }],
      totals: { running: 0, queued: 1 },
    });
    await project.pass(260);
    expect(await flat(done)).toMatchObject(ONE_ROUND);
    expect(project.calls() + project.calls("reviewer")).toBe(3);
  });

  test("the wait survives a restart", async ({ create }) => {
    const project = create({ builder: [notice(1), FIX], fakeClock: true });
    const first = project.launch();
    await until(() => first.seen.stderr.includes("waiting"));
    first.child.kill("SIGKILL");
    await first.done;
    const second = project.start(["resume", "--json"]);
    await until(() => second.seen.stderr.includes("waiting"));
    expect(project.calls()).toBe(1);
    await project.pass(1260);
    expect(await flat(second.done)).toMatchObject(ONE_ROUND);
  });

  test("twin: a warning that the limit is near causes no wait", async ({ create }) => {
    const project = create({ as: "claude", builder: [`${limitEvent("allowed_warning", 7200)}\n${FIX}`] });
    expect(await project.run()).toMatchObject(ONE_ROUND);
    expect(await waits(project)).toEqual([]);
  });
});

describe("F23 provider outage", () => {
  async function hurried(project, running) {
    let ended = false;
    void running.done.then(() => {
      ended = true;
    });
    for (let passed = 0; !ended; passed++) {
      await until(() => ended || running.seen.stderr.split("waiting ").length > passed + 1);
      if (!ended) await Promise.race([project.pass(Math.min(300, 2 ** passed)), running.done]);
    }
    return flat(running.done);
  }

  test("four failures are retried with growing delays, and cost no round", async ({ create }) => {
    const network = "echo 'Error: connect ECONNRESET' >&2; exit 1";
    const overloaded = "echo 'API Error: 529 Overloaded' >&2; exit 1";
    const project = create({ fakeClock: true, builder: [overloaded, network, overloaded, network, FIX] });
    expect(await hurried(project, project.launch())).toMatchObject(ONE_ROUND);
    expect((await waits(project)).map(({ at, until }) => Math.round((until - at) / 1000))).toEqual([1, 2, 4, 8]);
  });

  test("a lasting one parks the run under its own reason", async ({ create }) => {
    const project = create({
      as: "claude",
      fakeClock: true,
      builder: [...Array(20).fill(apiError(500, "API Error: 500")), FIX],
    });
    const run = await hurried(project, project.launch());
    expect(run).toMatchObject({ code: 4, outcome: "waiting", stopReason: "transient_error", iterations: 0 });
    expect(await project.resume()).toMatchObject(ONE_ROUND);
  });
});

describe("F24 expired login", () => {
  test("parks after one retry, notifies once with the login step, and resumes whole", async ({ create }) => {
    const step = "touch step-$count; autoloop emit continue more; say Stepped.";
    const expired = apiError(401, "Not logged in · Please run /login");
    const project = create({ as: "claude", builder: [step, step, expired, expired, FIX] });
    const run = await project.run("--notify", 'echo "$AUTOLOOP_DETAIL" >> "$LAB/notified"');
    expect(run).toMatchObject({ code: 4, outcome: "waiting", stopReason: "auth_failed", iterations: 2 });
    expect(project.labFile("notified")).toMatch(/^[^\n]*login was rejected[^\n]*claude[^\n]*\n$/);
    expect(await project.resume()).toMatchObject({ outcome: "verified", iterations: 3, changes: { fileCount: 3 } });
  });

  test("twin: an agent that debugs 401s is left alone", async ({ create }) => {
    const builder = [
      `echo 'GET /me: 401 Unauthorized, invalid API key' >&2; say 'The server said 401 Unauthorized: authentication failed.'\n${FIX}`,
    ];
    expect(await create({ builder }).run()).toMatchObject(ONE_ROUND);
  });
});

describe("F25 vanished session", () => {
  const ask = "autoloop ask 'Which port?' 80 8080; say Asked.";

  test("a fresh one starts from the goal and the answer", async ({ create }) => {
    const gone = `event '{"type":"result","subtype":"error_during_execution","is_error":true,"errors":["No conversation found with session ID: s-1"]}'; exit 1`;
    const project = create({ as: "claude", builder: [ask, gone, FIX] });
    await project.run();
    expect(await project.json("answer", "1", "2")).toMatchObject({ outcome: "verified", iterations: 2 });
    expect(project.labFile("builder.3.args")).not.toContain("s-1");
    expect(project.prompt(3)).toMatch(/Fix the add function.*Which port\?\s+Answer: 8080/s);
  });

  test("twin: a live one is continued, and only for the answer", async ({ create }) => {
    const project = create({ as: "claude", builder: [ask, "say Done.", FIX] });
    await project.run();
    expect(await project.json("answer", "1", "2")).toMatchObject({ outcome: "verified", iterations: 3 });
    expect([2, 3].map((call) => /--resume[ =]s-1/.test(project.labFile(`builder.${call}.args`)))).toEqual([
      true,
      false,
    ]);
    expect(project.prompt(2)).toContain("Answer: 8080");
  });
});

test("F33 a successful round about rate limits causes no wait", async ({ create }) => {
  const prose =
    "Handled the rate limit: on 429 or when the quota is exceeded we retry. Usage limit reached errors are at line 529.";
  for (const as of [undefined, "claude"]) {
    const project = create({ as, builder: [`echo '${prose}' >&2\n${write("add.js", SOUND["add.js"])}say '${prose}'`] });
    expect(await project.run()).toMatchObject(ONE_ROUND);
    expect([project.calls(), await waits(project)]).toEqual([1, []]);
  }
});

describe("F37 a needed tool is denied", () => {
  const denied = `result '"result":"Done.","permission_denials":[{"tool_name":"Bash","tool_use_id":"t","tool_input":{"command":"docker compose up"}}]'`;

  test("three such rounds stop the run, naming the command and the setting, even on a green check", async ({
    create,
  }) => {
    const run = await create({ as: "claude", files: SOUND, builder: [denied] }).run();
    expect(run).toMatchObject({
      code: 3,
      stopReason: "stalled",
      iterations: 3,
      detail: expect.stringMatching(/docker compose up.*allow/is),
    });
  });

  test("twin: a denial that the agent works around is only noted", async ({ create }) => {
    const run = await create({ as: "claude", builder: [`${write("add.js", SOUND["add.js"])}${denied}`] }).run();
    expect(run).toMatchObject({
      ...ONE_ROUND,
      denials: [{ tool: "Bash", detail: expect.stringContaining("docker compose up") }],
    });
  });
});

describe("F49 the agent refuses to start", () => {
  const refusals = [
    "error: unknown option '--frobnicate'",
    "Error: model not found: opus-99",
    "--dangerously-skip-permissions cannot be used with root/sudo privileges for security reasons",
  ];
  test.for(refusals)("%s: it stops with that message after one call", async (message, { create }) => {
    const project = create({ as: "claude", builder: [`echo "${message}" >&2; exit 1`] });
    expect(await project.run()).toMatchObject({
      code: 2,
      outcome: "failed",
      iterations: 0,
      detail: expect.stringContaining(message),
    });
    expect(project.calls()).toBe(1);
  });

  test("an unexplained exit gets one more try, and no round", async ({ create }) => {
    const project = create({ builder: ["echo 'something odd' >&2; exit 3"] });
    expect(await project.run()).toMatchObject({
      code: 2,
      iterations: 0,
      detail: expect.stringContaining("something odd"),
    });
    expect(project.calls()).toBe(2);
  });

  test("twin: a single crash is got over", async ({ create }) => {
    expect(await create({ builder: ["kill -9 $$", FIX] }).run()).toMatchObject(ONE_ROUND);
  });
});

test("two kinds of failure that take turns still end the run", async ({ create }) => {
  const project = create({ builder: ["[ $((count % 2)) = 0 ] && echo 'API Error: 529 Overloaded' >&2; exit 1"] });
  expect(await project.run()).toMatchObject({ outcome: "failed" });
  expect(project.calls()).toBe(3);
});
