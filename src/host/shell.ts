/** One word for a POSIX shell, quoted only when it has to be. */
export const shellQuote = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** Fills in a command's placeholders, whose names are `pattern`'s group. Each stays one word, whichever quotes are around it. */
export const withWords = (command: string, pattern: RegExp, wordFor: (name: string) => string) =>
  command.replace(pattern, (_, name: string, at: number) => {
    const open = /["']/.exec(command.slice(0, at).replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, ""))?.[0] ?? "";
    return open + shellQuote(wordFor(name)) + open;
  });
