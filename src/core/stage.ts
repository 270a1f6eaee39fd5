/** What the replies of a stage's branches add up to. */
import { closingObject } from "./payload.js";
import type { Stage } from "./preset.js";

type Reply = Record<string, unknown>;

const CARRIES = {
  majority: (yes: number, all: number) => 2 * yes > all,
  supermajority: (yes: number, all: number) => 3 * yes >= 2 * all,
  unanimous: (yes: number, all: number) => yes === all,
};

/** A branch that failed is null. One whose reply is not a JSON object with the required keys is dropped too. */
export function joinStage(stage: Stage, replies: (string | null)[]): { passed: boolean; result: Reply } {
  const survivors = replies
    .map((reply) => closingObject(reply ?? ""))
    .filter((reply): reply is Reply => reply !== null && stage.requires.every((key) => Object.hasOwn(reply, key)));
  const counts = { branches: replies.length, survivors: survivors.length };
  if (survivors.length < Math.max(1, stage.quorum))
    return { passed: false, result: { ...counts, quorum: stage.quorum } };

  const items = survivors.flatMap((reply) => reply[stage.itemsField] ?? []);
  switch (stage.join) {
    case "concat":
    case "synthesize":
      return { passed: true, result: { ...counts, results: survivors } };
    case "dedup-by-key": {
      const byKey = Map.groupBy(items, (item) => JSON.stringify((item as Reply | null)?.[stage.keyField] ?? item));
      return { passed: true, result: { ...counts, items: [...byKey.values()].map(([first]) => first) } };
    }
    case "count-threshold":
      return { passed: items.length >= stage.countMin, result: { ...counts, items } };
    case "majority-vote": {
      const yes = survivors.filter((reply) => /^(true|yes)$/i.test(String(reply[stage.voteField]))).length;
      return {
        passed: CARRIES[stage.voteThreshold](yes, survivors.length),
        result: { ...counts, yes, results: survivors },
      };
    }
  }
}
