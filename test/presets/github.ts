/** A bare repository as the remote, and a scripted `gh` that answers as the real one does. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

export const PR_URL = "https://github.example/acme/adder/pull/1";

/** $LAB/gh.mode can be `logged-out`, `down`, or `bad-label`, which fails after the pull request is made. */
const GH = `#!/bin/sh
echo "$*" >> "$LAB/gh.log"
mode=$(cat "$LAB/gh.mode" 2>/dev/null)
[ "$mode" = logged-out ] && { echo "To get started with GitHub CLI, please run:  gh auth login" >&2; exit 4; }
[ "$mode" = down ] && { echo "HTTP 502: Bad Gateway" >&2; exit 1; }
verb=$2
while [ $# -gt 0 ]; do case $1 in --head) head=$2;; --base) base=$2;; --title) title=$2;; esac; shift; done
store() { { printf '%s\\n' "$title"; cat; } > "$LAB/pr"; }
case $verb in
list) if [ -e "$LAB/pr" ]; then printf '[{"title":"%s","url":"${PR_URL}"}]\\n' "$(head -1 "$LAB/pr")"; else echo '[]'; fi;;
create)
  git -C "$LAB/remote.git" rev-parse --quiet --verify "refs/heads/$head" >/dev/null || { echo "Head sha can't be blank" >&2; exit 1; }
  [ -e "$LAB/pr" ] && { printf 'a pull request for branch "%s" into branch "%s" already exists:\\n${PR_URL}\\n' "$head" "$base" >&2; exit 1; }
  store; echo created >> "$LAB/created"; echo "${PR_URL}"
  [ "$mode" != bad-label ] || { echo "pull request update failed" >&2; exit 1; };;
edit) [ "$mode" = bad-label ] && { echo "'nope' not found" >&2; exit 1; }; store; echo "${PR_URL}";;
*) exit 1;;
esac
`;

/** Leaves the project on `feature`, one commit ahead of the remote's `main`. */
export function withGitHub(project) {
  const { lab, git } = project;
  const remote = join(lab, "remote.git");
  git("init", "--quiet", "--bare", "--initial-branch=main", remote);
  git("remote", "add", "origin", remote);
  git("push", "--quiet", "origin", "main");
  git("switch", "--quiet", "--create", "feature");
  const commit = (path: string, message: string) => {
    project.write({ [path]: `${message}\n` });
    git("add", path);
    git("commit", "--quiet", "--message", message);
  };
  commit("greeting.txt", "Greet people");
  writeFileSync(join(lab, "gh.sh"), GH);
  execFileSync("install", ["-m", "755", join(lab, "gh.sh"), join(lab, "bin/gh")]);
  return {
    commit,
    mode: (mode: string) => writeFileSync(join(lab, "gh.mode"), mode),
    pushed: (branch = "feature") => git("-C", remote, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`),
  };
}
