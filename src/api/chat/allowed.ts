/** Which commands run without a question. */

const EVERY_COMMAND = "all";

/** With any of these, a command's first words no longer say what it does. */
const SHELL_SYNTAX = /[;&|<>`$(){}\\\p{Cc}]/u;

export function isAllowed(command: string, prefixes: string[]): boolean {
  const line = command.trim();
  const startsWith = (prefix: string) => !SHELL_SYNTAX.test(line) && line.startsWith(`${prefix} `);
  return prefixes.some((prefix) => prefix === EVERY_COMMAND || prefix === line || startsWith(prefix));
}
