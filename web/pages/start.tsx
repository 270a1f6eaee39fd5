import { useState } from "preact/hooks";
import { go, link, type Query } from "../address.js";
import { Field, LimitFields, useForm } from "../parts/actions.js";
import { Fault, Heading } from "../parts/basics.js";
import { act, useView } from "../server.js";
import { capital } from "../words.js";

const KINDS = {
  goal: "An agent works until the check passes and a reviewer agrees.",
  preset: "A ready-made loop with roles of its own.",
  chain: "Several presets, one after another.",
  plan: "Each item of a plan file runs by itself, and lands as a commit.",
};

type Kind = keyof typeof KINDS;

export function StartPage(query: Query) {
  const [kind, setKind] = useState<Kind>("goal");
  const [typed, setTyped] = useState<string>();
  const [chosen, setChosen] = useState(query.project);
  const [name, setName] = useState<string>();
  const { data, error } = useView("choices", { project: chosen }, "once");
  const { form, fault } = useForm(async ({ worktree, kind: _, ...values }) => {
    const { runId, warnings } = await act("start", { ...values, kind, worktree: worktree ? true : undefined });
    go(link(`runs/${runId}`));
    return warnings.join(" ") || "Started. It goes on even if you close the dashboard.";
  });
  const named =
    (kind === "preset"
      ? data?.presets
      : data?.chains.map(({ name, steps }) => ({ name, description: steps.join(" → ") }))) ?? [];
  const picked = named.find((each) => each.name === name) ?? named[0];
  return (
    <>
      <Heading title="New run" below={KINDS[kind]} />
      <form class="fields narrow" {...form}>
        <fieldset class="segments" aria-label="Kind of run">
          {(Object.keys(KINDS) as Kind[]).map((each) => (
            <label key={each}>
              <input type="radio" name="kind" checked={each === kind} onChange={() => setKind(each)} />
              {capital(each)}
            </label>
          ))}
        </fieldset>
        {(kind === "preset" || kind === "chain") && (
          <Field label={capital(kind)} hint={picked?.description ?? "There are none here. Name chains in chains.toml."}>
            <select
              name="name"
              required
              value={picked?.name}
              onChange={({ currentTarget }) => setName(currentTarget.value)}
            >
              {named.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </Field>
        )}
        {kind === "plan" ? (
          <Field label="Plan file">
            <input name="name" placeholder="The project's own, such as PLAN.md" />
          </Field>
        ) : (
          <Field label="What should be done?">
            <textarea name="goal" rows={4} required={kind === "goal"} placeholder="Make the login ignore letter case" />
          </Field>
        )}
        <Field label="Project folder">
          <input
            name="project"
            list="projects"
            value={typed ?? chosen ?? data?.projects[0]}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
            onChange={({ currentTarget }) => setChosen(currentTarget.value.trim() || undefined)}
          />
        </Field>
        <datalist id="projects">
          {data?.projects.map((root) => (
            <option key={root} value={root} />
          ))}
        </datalist>
        <Field label="Check" hint="The command that proves it is done. autoloop runs it, and takes nobody's word.">
          <input name="check" placeholder="The project's own tests" />
        </Field>
        <label class="tick">
          <input type="checkbox" name="worktree" /> Work in a worktree, and leave my checkout alone until I merge
        </label>
        <details>
          <summary>Agent and limits</summary>
          <div class="fields">
            <div class="field-row">
              <Field label="Agent">
                <input name="agent" list="agents" placeholder="As configured" />
              </Field>
              <Field label="Model">
                <input name="model" placeholder="The agent's own" />
              </Field>
            </div>
            <LimitFields rounds="As configured" usd="As configured" />
          </div>
        </details>
        <datalist id="agents">
          {data?.agents.map((agent) => (
            <option key={agent} value={agent} />
          ))}
        </datalist>
        <Fault text={fault ?? error} />
        <div class="buttons">
          <button type="submit" class="primary">
            Start run
          </button>
        </div>
      </form>
    </>
  );
}
