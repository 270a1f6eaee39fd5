# Moves into a fresh copy of the sample project, with a home of its own. Both go when the script ends.
set -eu
EXAMPLES=$(cd "$(dirname "$0")" && pwd)
AGENT=$EXAMPLES/agent.sh
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
export PATH="$EXAMPLES/../bin:$PATH" AUTOLOOP_HOME="$SCRATCH/home"
unset AUTOLOOP_DATABASE_URL
cp -R "$EXAMPLES/project" "$SCRATCH/project"
cd "$SCRATCH/project"
git init --quiet
git add --all
git -c user.name=Example -c user.email=example@example.com -c commit.gpgsign=false commit --quiet --message Start
