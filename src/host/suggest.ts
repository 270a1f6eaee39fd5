import { closest, distance } from "fastest-levenshtein";

/** The name that `word` is probably a slip for. */
export function nearest(word: string, names: readonly string[]): string | null {
  const typed = word.toLowerCase().slice(0, 100);
  const cutShort = typed.length > 3 && names.find((name) => name.slice(0, -1) === typed);
  if (cutShort) return cutShort;
  // Two letters swapped count as two edits, and are a likelier slip than most single ones.
  const letters = (name: string) => [...name].sort().join("");
  const swapped = names.find(
    (name) => name.length === typed.length && distance(typed, name) === 2 && letters(name) === letters(typed),
  );
  if (swapped) return swapped;
  const best = closest(typed, names);
  if (best !== undefined && distance(typed, best) <= Math.min(2, Math.floor(best.length / 3))) return best;
  return (typed.length > 3 && names.find((name) => name.startsWith(typed))) || null;
}

export function didYouMean(word: string, names: readonly string[], otherwise: string): string {
  const name = nearest(word, names);
  return name === null ? otherwise : `Did you mean ${name}?`;
}
