/** One repository's REST API, through `gh`, which holds the login. */
import { badInput, brokenEnvironment } from "../../host/errors.js";
import type { Place } from "../drive/options.js";
import { call } from "../presets/pull-request.js";

export type Issue = {
  number: number;
  title: string;
  body: string | null;
  state: string;
  html_url: string;
  created_at: string;
  author_association: string;
  labels: { name: string }[];
  /** GitHub lists pull requests among the issues. */
  pull_request?: { merged_at?: string | null };
};

type IssueEvent = { id: number; event: string; label?: { name: string }; actor: { login: string } | null };

const sameLabel = (a: string | undefined, b: string) => a?.toLowerCase() === b.toLowerCase();

export const hasLabel = ({ labels }: Issue, label: string) => labels.some(({ name }) => sameLabel(name, label));

export class GitHub {
  readonly repo: string;
  readonly #place: Place;

  constructor(place: Place, repo = "") {
    if (!/^[\w.-]+\/[\w.-]+$/.test(repo)) throw badInput("bad_repo", `"${repo}" is no repository.`, "Use OWNER/REPO.");
    this.repo = repo;
    this.#place = place;
  }

  /** `refusal` is null on success, and else one of the `expected` statuses. */
  request(path: string, flags: string[], expected: number[] = [], input = "") {
    const { ok, stdout, stderr, said } = call(
      this.#place,
      "gh",
      ["api", `repos/${this.repo}/${path}`, ...flags],
      input,
    );
    const status = Number(/HTTP (\d{3})/.exec(stderr)?.[1] ?? 500);
    if (ok || expected.includes(status)) return { text: stdout, refusal: ok ? null : status, said };
    const problem = `GitHub refused ${this.repo}/${path.replace(/\?.*/, "")}: ${said}.`;
    if (status >= 500 || status === 429 || /rate limit/i.test(stderr))
      throw brokenEnvironment("github_unavailable", problem, "It is tried again later.");
    throw brokenEnvironment("github_refused", problem, "Check the repository's name, and `gh auth status`.");
  }

  get<T>(path: string): T {
    return JSON.parse(this.request(path, []).text);
  }

  list<T>(path: string, query: Record<string, string> = {}): T[] {
    const { text } = this.request(`${path}?${new URLSearchParams({ ...query, per_page: "100" })}`, [
      "--paginate",
      "--jq",
      ".[]",
    ]);
    return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  }

  send(method: "POST" | "PUT", path: string, body: object, expected?: number[]) {
    return this.request(path, ["--method", method, "--input", "-"], expected, JSON.stringify(body));
  }

  removeLabel(number: number, label: string): void {
    this.request(`issues/${number}/labels/${label}`, ["--method", "DELETE"], [404]);
  }

  /** The id of the labelling, if whoever did it may push. A label alone proves nothing: an issue form lets anyone set one. */
  maintainersLabel(issue: Issue, label: string): number | null {
    if (!hasLabel(issue, label)) return null;
    const events = this.list<IssueEvent>(`issues/${issue.number}/events`);
    const { id = null, actor } =
      events.findLast((it) => it.event === "labeled" && sameLabel(it.label?.name, label)) ?? {};
    if (!actor) return null;
    const { text, refusal } = this.request(`collaborators/${encodeURIComponent(actor.login)}/permission`, [], [404]);
    return !refusal && ["admin", "write"].includes(JSON.parse(text).permission) ? id : null;
  }

  subjectOf(number: number): string {
    return `${this.repo}#${number}`;
  }

  numberIn(subject: string): number | null {
    const [, repo, number] = /^(.*)#(\d{1,9})$/.exec(subject) ?? [];
    return repo?.toLowerCase() === this.repo.toLowerCase() ? Number(number) : null;
  }
}
