// A scripted `gh`: the REST routes that the templates use, over $LAB/github.json and the bare $LAB/remote.git.
const { spawnSync } = process.getBuiltinModule("node:child_process");
const { appendFileSync, readFileSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { parseArgs } = process.getBuiltinModule("node:util");

const { LAB } = process.env;
const world = JSON.parse(readFileSync(`${LAB}/github.json`, "utf8"));
const text = { type: "string" };
// Like gh, it refuses a flag that it does not know.
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { method: text, input: text, header: text, jq: text, paginate: { type: "boolean" } },
});
const method = flags.method ?? "GET";
const url = new URL(positionals[1], "http://gh.invalid/");
const query = Object.fromEntries(url.searchParams);
const body = flags.input === "-" ? JSON.parse(readFileSync(0, "utf8")) : null;
appendFileSync(`${LAB}/api.log`, `${method} ${positionals[1]}\n`);

function refuse(status, message) {
  console.log(JSON.stringify({ message }));
  console.error(`gh: ${message} (HTTP ${status})`);
  process.exit(1);
}
const found = (value) => value ?? refuse(404, "Not Found");
function git(...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  const { status, stdout } = spawnSync("git", ["-C", `${LAB}/remote.git`, ...identity, ...args], { encoding: "utf8" });
  return status === 0 ? stdout.trim() : null;
}
const issueOf = (number) => found(world.issues.find((issue) => issue.number === Number(number)));
const headOf = (pull) => git("rev-parse", pull.branch);
const filesOf = (range) =>
  git("diff", "--name-only", range)
    .split("\n")
    .map((filename) => ({ filename }));
const mergedTree = (pull) => git("merge-tree", "--write-tree", "main", pull.branch);
const repo = { full_name: "acme/adder", default_branch: "main" };

const ROUTES = {
  "GET issues": () =>
    world.issues.filter(
      ({ state, labels, updated_at }) =>
        [state, "all"].includes(query.state ?? "open") &&
        updated_at >= (query.since ?? "") &&
        (!query.labels || labels.some(({ name }) => name === query.labels)),
    ),
  "GET issues/(\\d+)": issueOf,
  "GET issues/(\\d+)/events": (number) =>
    issueOf(number).labels.map(({ id, name, by }) => ({ id, event: "labeled", label: { name }, actor: { login: by } })),
  "DELETE issues/(\\d+)/labels/(.+)": (number, name) => {
    const { labels } = issueOf(number);
    return labels.splice(labels.indexOf(found(labels.find((label) => label.name === name))), 1);
  },
  "GET collaborators/(.+)/permission": (login) => ({ permission: login === "maintainer" ? "write" : "read" }),
  "GET contents/(.+)": (path) => found(git("show", `${query.ref}:${path}`)),
  "GET pulls/(\\d+)": (number) => {
    const pull = issueOf(number);
    return { ...pull, head: { sha: headOf(pull), repo: pull.fork ?? repo }, base: { ref: "main", repo } };
  },
  "GET pulls/(\\d+)/files": (number) => filesOf(`main...${issueOf(number).branch}`),
  "GET compare/(.+)\\.\\.\\.(.+)": (base, head) =>
    flags.header?.endsWith(".diff")
      ? git("diff", `${base}...${head}`)
      : {
          behind_by: Number(found(git("rev-list", "--count", `${head}..${base}`))),
          files: filesOf(`${base}...${head}`),
        },
  "PUT pulls/(\\d+)/update-branch": (number) => {
    const pull = issueOf(number);
    if (body.expected_head_sha !== headOf(pull)) refuse(422, "expected head sha didn't match current head ref.");
    const tree = mergedTree(pull) ?? refuse(422, "merge conflict between base and head");
    git("branch", "--force", pull.branch, git("commit-tree", tree, "-p", pull.branch, "-p", "main", "-m", "Merge"));
    return { message: "Updating pull request branch." };
  },
  "PUT pulls/(\\d+)/merge": (number) => {
    const pull = issueOf(number);
    if (world.pushBeforeMerge) git("branch", "--force", pull.branch, world.pushBeforeMerge);
    if (pull.merged) refuse(405, "Pull Request is not mergeable");
    if (body.sha && body.sha !== headOf(pull)) refuse(409, "Head branch was modified. Review and try the merge again.");
    const sha = git("commit-tree", mergedTree(pull), "-p", "main", "-m", pull.title);
    git("update-ref", "refs/heads/main", sha);
    Object.assign(pull, { merged: true, state: "closed", merge_commit_sha: sha });
    return { sha, merged: true };
  },
  "GET commits/(\\w+)/status": (sha) => ({ statuses: world.statuses.filter((status) => status.sha === sha) }),
  "POST statuses/(\\w+)": (sha) => world.statuses.push({ sha, ...body }),
  "GET actions/runs": () => ({ workflow_runs: world.runs.filter(({ head_sha }) => head_sha === query.head_sha) }),
  "GET actions/runs/(\\d+)/jobs": (id) => ({ jobs: found(world.runs.find((run) => run.id === Number(id))).jobs }),
};

if (world.refusal) refuse(...world.refusal);
const [route, ...parts] = found(
  Object.entries(ROUTES).flatMap(([pattern, route]) => {
    const match = new RegExp(`^${pattern.replace(" ", " /repos/acme/adder/")}$`).exec(`${method} ${url.pathname}`);
    return match ? [[route, ...match.slice(1)]] : [];
  })[0],
);
let reply = route(...parts);
if (method !== "GET") writeFileSync(`${LAB}/github.json`, JSON.stringify(world));
if (Array.isArray(reply) && !flags.paginate) reply = reply.slice(0, Math.min(100, query.per_page ?? 30));
if (flags.jq === ".[]") for (const item of reply) console.log(JSON.stringify(item));
else console.log(typeof reply === "string" ? reply : JSON.stringify(reply));
