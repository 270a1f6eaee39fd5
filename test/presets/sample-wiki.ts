export const SOURCE = "https://example.com/caching";

/** Valid, for a queue of SOURCE alone. */
export const WIKI = {
  "index.md": `# Caching\n\n* [Expiry](concepts/expire%20by%20event.md) - When.\n* [Smith](sources/smith.md) - An essay.\n`,
  "log.md": "# Log\n\n## 2026-02-01\nRead Smith.\n\n## 2026-01-31\nBegan.\n",
  "sources/smith.md": `---\ntype: source\ntitle: Smith\nresource: ${SOURCE}\n---\nAn essay on caching.\n`,
  "concepts/expire by event.md": `---
type: concept
sources: [{id: smith, resource: "${SOURCE}"}]
---
Expire on a write.[^smith] Bash tests with \`[[ -e x ]]\`.

[^smith]: [Smith](../sources/smith.md#top)
`,
};
