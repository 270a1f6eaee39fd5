. "$(dirname "$0")/scratch.sh"

autoloop run --chain autofix,autoqa "Slugs should be lower case" --agent "$AGENT"
