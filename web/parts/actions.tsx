/** Buttons and dialogs that change something. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { store } from "../store.js";
import { Fault, Said } from "./basics.js";

const TOAST_MS = 6_000;

const toast = store("");
let fading: number | undefined;

export function tell(text: string): void {
  toast.set(text);
  clearTimeout(fading);
  fading = window.setTimeout(() => toast.set(""), TOAST_MS);
}

export function Toast() {
  const text = toast.use();
  return (
    <div class="toast" role="status">
      {text && (
        <p>
          <Said text={text} />
        </p>
      )}
    </div>
  );
}

/** What was filled in, without what was left blank. */
export type Values = Record<string, string | undefined>;

/** Resolves to what the person should be told. */
type Work = (values: Values) => Promise<string>;

export function useForm(work: Work, onDone?: () => void) {
  const [isBusy, setBusy] = useState(false);
  const [fault, setFault] = useState<string>();
  async function onSubmit(event: SubmitEvent) {
    event.preventDefault();
    if (isBusy) return;
    const filled = [...new FormData(event.target as HTMLFormElement, event.submitter)];
    setBusy(true);
    setFault(undefined);
    try {
      tell(await work(Object.fromEntries(filled.filter(([, value]) => String(value).trim())) as Values));
      onDone?.();
    } catch (error) {
      setFault((error as Error).message);
    }
    setBusy(false);
  }
  function onKeyDown({ key, metaKey, ctrlKey, currentTarget }: KeyboardEvent) {
    const form = currentTarget as HTMLFormElement;
    // Never the first button, which on a card is an option.
    if (key === "Enter" && (metaKey || ctrlKey)) form.requestSubmit();
  }
  return { fault, form: { onSubmit, onKeyDown, "aria-busy": isBusy } };
}

type ActionProps = { label: string; look?: "primary" | "danger" | "quiet"; work: Work };

/** Acts at once. */
export function Action({ label, look, work }: ActionProps) {
  const { form } = useForm((values) => work(values).catch((error: Error) => error.message));
  return (
    <form {...form}>
      <button type="submit" class={look}>
        {label}
      </button>
    </form>
  );
}

type AskProps = ActionProps & { title: string; confirm: string; isDestructive?: boolean; children: ComponentChildren };

/** Asks first. */
export function Ask(props: AskProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={props.look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Dialog({ title, confirm, isDestructive, work, children, onClose }: AskProps & { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  const { form, fault } = useForm(work, close);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form class="fields" {...form}>
        <h2 id={id}>{title}</h2>
        {children}
        <Fault text={fault} />
        <div class="buttons">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button type="submit" class={isDestructive ? "danger" : "primary"}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export const Field = ({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) => (
  // biome-ignore lint/a11y/noLabelWithoutControl: the control is its child
  <label class="field">
    <span>{label}</span>
    {children}
    {hint && <small>{hint}</small>}
  </label>
);

/** `spentUsd` and `isOutOfTime` are for a limit that has been reached, and so must be raised. */
type LimitProps = { rounds: string; usd: string; spentUsd?: number; isOutOfTime?: boolean };

export const LimitFields = ({ rounds, usd, spentUsd, isOutOfTime }: LimitProps) => (
  <div class="field-row">
    <Field label="Most rounds">
      <input name="maxIterations" type="number" min={1} placeholder={rounds} />
    </Field>
    <Field label="Most dollars">
      <input
        name="maxCost"
        type="number"
        min={spentUsd === undefined ? 0 : (spentUsd + 0.01).toFixed(2)}
        step="any"
        required={spentUsd !== undefined}
        placeholder={usd}
      />
    </Field>
    <Field label="Most time">
      <input name="maxRuntime" required={isOutOfTime} placeholder="such as 8h" />
    </Field>
  </div>
);
