/** A single-file preset of one role, which has the same name. `settings` are dotted keys, one a line. */
export const solo = (role: string, settings = "") => ({
  [`presets/${role}.toml`]: `completion = "task.complete"
review.enabled = false
acceptance.review = "off"
${settings}

[[role]]
id = "${role}"
emits = ["task.complete"]
prompt = "You are the ${role}."

[handoff]
"loop.start" = ["${role}"]
`,
});

export const done = (said = "Done.") => `autoloop emit task.complete >/dev/null; say '${said}'`;

export const spend = (usd: number) => `echo '{"cost_usd": ${usd}}' > "$AUTOLOOP_USAGE_FILE"`;
