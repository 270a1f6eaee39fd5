import { placeOf } from "../../api/drive/options.js";
import { lastMessage, pairsOf, type Script } from "../../api/templates/script.js";
import { badInput } from "../../host/errors.js";
import { print, report, warn } from "../output.js";
import { columns } from "../screens/words.js";
import type { Handler } from "../table.js";

const watch = () => import("../../api/templates/watch.js");
const act = () => import("../../api/templates/act.js");
const delivery = () => import("../../api/templates/deliver.js");

const SCRIPTS = new Map<string, () => Promise<Script>>([
  ["issues", async () => (await watch()).issues],
  ["patrol", async () => (await watch()).patrol],
  ["snapshot", async () => (await watch()).snapshot],
  ["offer-fix", async () => (await act()).offerFix],
  ["propose", async () => (await act()).propose],
  ["offer-reply", async () => (await act()).offerReply],
  ["reply", async () => (await act()).reply],
  ["restart", async () => (await act()).restart],
  ["deliveries", async () => (await delivery()).deliveries],
  ["deliver", async () => (await delivery()).deliver],
]);

async function runScript(name: string, settings: Record<string, string>): Promise<undefined> {
  const load = SCRIPTS.get(name);
  if (!load)
    throw badInput("unknown_script", `There is no script "${name}".`, `Use one of: ${[...SCRIPTS.keys()].join(", ")}.`);
  print(await lastMessage(name, await load(), settings, placeOf({ cwd: "." })));
}

export const scriptCommand: Handler = ([name = "", ...settings]) => runScript(name, pairsOf(settings));

export const deliverCommand: Handler = ([repo = ""], { agent = "", model = "" }) =>
  runScript("deliver", { repo, agent, model });

export const addCommand: Handler = async ([name], flags) => {
  const { addTemplate, listTemplates } = await import("../../api/templates/add.js");
  if (name === undefined)
    return report(await listTemplates(), flags, (templates) => [
      ...columns(
        templates.flatMap(({ name, summary, settings }) => [
          [name, summary],
          [
            "",
            `  --set ${Object.entries(settings)
              .map(([key, { value }]) => `${key}=${value}`)
              .join(", ")}`,
          ],
        ]),
      ),
      "",
      "In the project's folder: autoloop rules add TEMPLATE. It names any setting that it cannot work out.",
    ]);
  const added = await addTemplate(name, { agent: flags.agent, model: flags.model, set: flags.set });
  for (const warning of added.warnings) warn(warning);
  return report(added, flags, ({ changed, file, rules, agent, next }, paint) =>
    changed
      ? [
          paint("bold", `Added ${rules.join(", ")} to ${file}, for ${agent}.`),
          ...next.map((line) => paint("plain", line)),
          "Rules run while `autoloop up` does; `autoloop service install` keeps it running.",
        ]
      : [paint("plain", `${file} has ${name} already. Nothing was changed.`)],
  );
};
