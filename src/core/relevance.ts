/** How much a short text has to do with a query, by BM25. */

const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{scx=${script}}`)
  .join("");
/** Compiled when first used, as that takes 2 ms. */
let words: RegExp | undefined;

/** Words without their English endings, and pairs of characters where a script does not mark its words. */
function termsOf(text: string): string[] {
  words ??= new RegExp(`([[${UNSPACED}]--\\p{P}]+)|[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED}]]+`, "gv");
  const spaced = text.normalize("NFKC").replace(/([a-z])([A-Z])/g, "$1 $2");
  return [...spaced.toLowerCase().matchAll(words)].flatMap(([word, unspaced]) => {
    if (!unspaced) return word.replace(/(?<=.{3})(?:ing|e[ds]|e|(?<!s)s)$/, "");
    const letters = [...word];
    return letters.length === 1 ? word : letters.slice(1).map((letter, at) => letters[at] + letter);
  });
}

/** `score` rates a later text against the same collection, which is not read again. */
export function relevance(query: string, texts: string[]): { scores: number[]; score(text: string): number } {
  const wanted = new Set(termsOf(query));
  const profileOf = (text: string) => {
    const terms = termsOf(text);
    const hits = new Map<string, number>();
    for (const term of terms) if (wanted.has(term)) hits.set(term, (hits.get(term) ?? 0) + 1);
    return { length: terms.length, hits };
  };
  const profiles = texts.map(profileOf);
  const usualLength = profiles.reduce((sum, { length }) => sum + length, 0) / profiles.length || 1;
  const textsWith = new Map<string, number>();
  for (const { hits } of profiles) for (const term of hits.keys()) textsWith.set(term, (textsWith.get(term) ?? 0) + 1);

  function rate({ length, hits }: ReturnType<typeof profileOf>): number {
    const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * length) / usualLength);
    let sum = 0;
    for (const [term, count] of hits) {
      const others = textsWith.get(term) ?? 0;
      sum += (Math.log(1 + (texts.length - others + 0.5) / (others + 0.5)) * count) / (count + damping);
    }
    return sum;
  }
  return { scores: profiles.map(rate), score: (text) => rate(profileOf(text)) };
}
