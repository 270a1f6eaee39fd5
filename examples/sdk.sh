. "$(dirname "$0")/scratch.sh"

node "$EXAMPLES/sdk.mjs" "$AGENT"
