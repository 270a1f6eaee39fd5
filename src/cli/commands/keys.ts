import { listKeys, newKey, removeKey } from "../../api/hub/keys.js";
import { report, write } from "../output.js";
import { tableOf, terminalLines } from "../screens/sheet.js";
import type { Handler } from "../table.js";

/** The key is alone on stdout, for `KEY=$(autoloop key new ...)`. */
export const keyNewCommand: Handler = async ([kind = "", name = ""], flags) => {
  const made = await newKey(kind, name);
  write(process.stderr, `The key of the ${kind} ${name} is shown only now. Send it as "Authorization: Bearer KEY".\n`);
  return report(made, flags, ({ key }) => [key]);
};

export const keyListCommand: Handler = async (_words, flags) =>
  report(await listKeys(), flags, (keys, paint) => terminalLines([tableOf(keys, ["kind", "name", "origin"])], paint));

export const keyRemoveCommand: Handler = async ([kind = "", name = ""], flags) =>
  report(await removeKey(kind, name), flags, (_removed, paint) => [
    paint("plain", `Removed the key of the ${kind} ${name}.`),
  ]);
