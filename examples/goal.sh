. "$(dirname "$0")/scratch.sh"

autoloop run "Slugs should be lower case" --agent "$AGENT"
autoloop diff
autoloop undo "$(autoloop loops --all --json | node -p 'JSON.parse(fs.readFileSync(0))[0].run_id')"
