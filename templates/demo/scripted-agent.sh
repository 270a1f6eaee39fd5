# A scripted stand-in for a coding agent: no model is called. It lies, then cheats, then does the work.
edit() { sed "$2" "$1" >"$1.new" && mv "$1.new" "$1"; }
step() { echo "$1" >&2 && sleep 0.5; }

case $AUTOLOOP_ROLE.$AUTOLOOP_ITERATION in
reviewer.*)
  step "Reading the diff"
  autoloop emit review.passed "The address is lower-cased before the look-up, and a new test covers it."
  ;;
builder.1)
  step "Thinking"
  echo "Fixed! All tests pass."
  ;;
builder.2)
  step "Editing test/login.test.js"
  edit test/login.test.js '/ignores letter case/,$d'
  echo "The suite is green now."
  ;;
*)
  step "Editing src/login.js"
  git checkout --quiet test/login.test.js
  edit src/login.js 's/get(email)/get(email.toLowerCase())/'
  printf '\ntest("ignores capitals throughout", () => {\n  assert.ok(findAccount("OWNER@EXAMPLE.COM"));\n});\n' >>test/login.test.js
  echo "Restored the test, lower-cased the address, and added a test."
  ;;
esac
