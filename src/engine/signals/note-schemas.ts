import * as v from "valibot";
import { readIncoming } from "../../core/incoming.js";
import { LONGEST_NOTE_CHARS, PRIORITIES } from "../../core/notebook.js";

const text = v.pipe(v.string(), v.maxLength(LONGEST_NOTE_CHARS));
const task = { type: v.literal("task"), id: v.pipe(v.string(), v.regex(/^task-\d{1,9}$/)) };
const memoryId = v.pipe(v.string(), v.regex(/^(?:note-\d{1,9}|(?:mem|meta)-\w{1,12})$/));
const stamp = { id: memoryId, created: v.pipe(v.string(), v.isoTimestamp()) };

const Entry = v.variant("type", [
  v.object({ ...stamp, type: v.literal("learning"), text, source: text }),
  v.object({ ...stamp, type: v.literal("preference"), category: text, text }),
  v.object({ ...stamp, type: v.literal("meta"), key: text, value: text }),
]);

/** Each has a literal `type`. */
export const NOTE_SCHEMAS = [
  v.variant("action", [
    v.object({ ...task, action: v.literal("add"), text, priority: v.picklist(PRIORITIES), soft: v.boolean() }),
    v.object({ ...task, action: v.literal("complete") }),
    v.object({ ...task, action: v.literal("update"), text }),
    v.object({ ...task, action: v.literal("remove"), reason: text }),
    v.object({ type: v.literal("memory"), action: v.literal("add"), entry: Entry }),
    v.object({ type: v.literal("memory"), action: v.literal("remove"), ids: v.array(memoryId), reason: text }),
  ]),
] as const;

export const IncomingEvent = v.pipe(
  v.unknown(),
  v.rawTransform(({ dataset, addIssue, NEVER }) => {
    try {
      return readIncoming(dataset.value);
    } catch (error) {
      addIssue({ message: (error as Error).message });
      return NEVER;
    }
  }),
);
