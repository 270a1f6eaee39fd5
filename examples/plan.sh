. "$(dirname "$0")/scratch.sh"

cat >tasks.md <<'PLAN'
- [ ] Make slugs lower case
- [ ] Write a README
  - Verify: `test -s README.md`
PLAN

autoloop plan tasks.md --parallel 2 --agent "$AGENT"
git --no-pager log --oneline
cat tasks.md
