/** Shapes of JSON, each at once a reader that finds every fault and its own JSON Schema, so that the two agree. */

import { oneLine } from "../../core/format.js";
import { isObject } from "../../core/json.js";
import { didYouMean } from "../../host/suggest.js";

export type Path = (string | number)[];

export type Complain = (path: Path, message: string) => undefined;

export type Shape<T> = {
  schema: Record<string, unknown>;
  expected: string;
  /** Whether the value is of its kind of JSON, right or wrong. */
  isKind(value: unknown): boolean;
  /** Leaves out what is at fault, so that the rest can still be judged. */
  read(value: unknown, path: Path, complain: Complain): T | undefined;
};

export type Read<S> = S extends Shape<infer T> ? T : never;

export const quoted = (text: string) => oneLine(JSON.stringify(text), 80);

function shown(value: unknown): string {
  if (Array.isArray(value)) return value.length > 0 ? "a list" : "an empty list";
  return isObject(value) ? "an object" : typeof value === "string" ? quoted(value) : String(value);
}

function shape<Kind, T>(
  schema: Record<string, unknown>,
  expected: string,
  isKind: (value: unknown) => value is Kind,
  read: (value: Kind, path: Path, complain: Complain) => T | undefined,
): Shape<T> {
  return {
    schema,
    expected,
    isKind,
    read: (value, path, complain) =>
      (isKind(value) ? read(value, path, complain) : undefined) ??
      complain(path, `must be ${expected}, not ${shown(value)}.`),
  };
}

const isString = (value: unknown) => typeof value === "string";

export const matching = (pattern: RegExp, expected: string) =>
  shape({ type: "string", pattern: pattern.source }, expected, isString, (text) =>
    pattern.test(text) ? text : undefined,
  );

export const oneOf = <const T extends string>(...names: T[]) =>
  shape({ enum: names }, names.map(quoted).join(" or "), isString, (text) => names.find((name) => name === text));

export const number = (type: "integer" | "number", minimum: number, maximum: number, expected: string) =>
  shape(
    { type, minimum, maximum },
    expected,
    (value) => typeof value === "number",
    (value) => (value >= minimum && value <= maximum && (type === "number" || value % 1 === 0) ? value : undefined),
  );

export const flag = shape({ type: "boolean" }, "true or false", (value) => typeof value === "boolean", Boolean);

export const anything: Shape<unknown> = { schema: {}, expected: "", isKind: () => true, read: (value) => value };

export const list = <T>(item: Shape<T>, minItems: 0 | 1 = 1) =>
  shape(
    { type: "array", items: item.schema, minItems },
    minItems ? "a list of one or more" : "a list",
    Array.isArray,
    // An item at fault leaves a hole, which keeps the places of the others.
    (items, path, complain) =>
      items.length < minItems ? undefined : (items.map((one, at) => item.read(one, [...path, at], complain)) as T[]),
  );

export const record = <T>(key: Shape<string>, item: Shape<T>) =>
  shape(
    { type: "object", propertyNames: key.schema, additionalProperties: item.schema },
    "an object",
    isObject,
    (given, path, complain) => {
      const entries = Object.entries(given).map(([name, value]) => {
        key.read(name, [...path, name], complain);
        return [name, item.read(value, [...path, name], complain)];
      });
      return Object.fromEntries(entries) as Record<string, T>;
    },
  );

/** Each field comes with what an editor says of it. */
export function object<Fields extends Record<string, [Shape<unknown>, string]>, Needed extends keyof Fields = never>(
  fields: Fields,
  ...required: (Needed & string)[]
) {
  type Whole = { [Name in keyof Fields]: Read<Fields[Name][0]> };
  const names = Object.keys(fields);
  const described = Object.entries(fields).map(([name, [{ schema }, description]]) => [
    name,
    { description, ...schema },
  ]);
  return shape(
    { type: "object", properties: Object.fromEntries(described), required, additionalProperties: false },
    "an object",
    isObject,
    (given, path, complain) => {
      for (const name of required) if (!Object.hasOwn(given, name)) complain(path, `needs "${name}".`);
      const entries = Object.entries(given).map(([name, value]) => {
        const field = names.includes(name) ? fields[name] : undefined;
        if (field) return [name, field[0].read(value, [...path, name], complain)];
        const alike = names.find((known) => known.toLowerCase() === name.toLowerCase().replace(/[-_]/g, ""));
        const next = alike ? `Did you mean ${alike}?` : didYouMean(name, names, `Use ${names.join(", ")}.`);
        return [name, complain([...path, name], `is not a known field. ${next}`)];
      });
      return Object.fromEntries(entries) as Partial<Whole> & Pick<Whole, Needed>;
    },
  );
}

/** Its choices are of different kinds of JSON. */
export function either<Choices extends Shape<unknown>[]>(expected: string, ...choices: Choices) {
  const choiceFor = (value: unknown) => choices.find((choice) => choice.isKind(value));
  return {
    schema: { anyOf: choices.map(({ schema }) => schema) },
    expected,
    isKind: (value) => choiceFor(value) !== undefined,
    read: (value, path, complain) =>
      choiceFor(value)
        ? choiceFor(value)?.read(value, path, complain)
        : complain(path, `must be ${expected}, not ${shown(value)}.`),
  } as Shape<Read<Choices[number]>>;
}

export const nothing: Shape<null> = {
  ...{ schema: { type: "null" }, expected: "null" },
  isKind: (value) => value === null,
  read: () => null,
};

/** Adds a test that JSON Schema cannot state. `faultOf` gives the complaint, or null. */
export const tested = <T>(base: Shape<T>, faultOf: (value: T) => string | null): Shape<T> => ({
  ...base,
  read(given, path, complain) {
    const value = base.read(given, path, complain);
    const fault = value === undefined ? null : faultOf(value);
    return fault === null ? value : complain(path, fault);
  },
});
