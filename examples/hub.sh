. "$(dirname "$0")/scratch.sh"

mkdir -m 700 "$AUTOLOOP_HOME"
cat >"$AUTOLOOP_HOME/rules.json" <<RULES
{
  "agents": { "script": { "name": "A script", "use": "command", "command": ["$AGENT"] } },
  "rules": [
    {
      "name": "fix",
      "when": { "types": ["bug.reported"] },
      "to": "script",
      "cwd": "$PWD",
      "prompt": "Fix what the event reports. Ask me first.",
      "check": "npm test"
    }
  ]
}
RULES

autoloop up --port 0 &
hub=$!
trap 'kill $hub && wait $hub; rm -rf "$SCRATCH"' EXIT
until_status_has() { until autoloop status | grep -q "$1"; do kill -0 $hub; sleep 0.5; done; }

autoloop emit bug.reported --summary "Slugs keep their capitals"
until_status_has "1 waiting on you"
autoloop answer 1 1
until_status_has " 0 running · 0 queued"
autoloop report
