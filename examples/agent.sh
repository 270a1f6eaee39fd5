#!/bin/sh
# Any command can be the agent: it gets the prompt on stdin, works in its folder, and prints its closing message.
set -eu
fix() {
  echo 'export const slug = (title) => title.toLowerCase().replaceAll(" ", "-");' >slug.js
  echo "Lower-cased the slug."
}

case $AUTOLOOP_ROLE:${AUTOLOOP_ITEM:-} in
reviewer:*)
  autoloop emit review.passed "It does what was asked."
  ;;
fixer:* | executor:*)
  # A preset's role ends with an event. autofix's changes code, and autoqa's writes a report.
  if [ "$AUTOLOOP_ROLE" = fixer ]; then fix; else echo "Slugs work." | tee "$AUTOLOOP_STATE_DIR/qa-report.md"; fi
  autoloop emit task.complete "Done."
  ;;
builder:Write*)
  echo "# slug" >README.md
  echo "Wrote it."
  ;;
*)
  if grep -q "Ask me first" "$AUTOLOOP_PROMPT_PATH" && ! grep -q "Answer: " "$AUTOLOOP_PROMPT_PATH"; then
    autoloop ask "Links with capitals will change. Go ahead?" Yes No
  else
    fix
  fi
  ;;
esac
