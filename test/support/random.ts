/** Picks among its arguments, the same way for the same seed. */
export function picker(seed: number) {
  let state = seed;
  return <T>(...choices: T[]): T => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return choices[Math.floor((state / 2 ** 32) * choices.length)];
  };
}
