/** A report as one HTML file, with no script and nothing to fetch. */
import type { Report } from "../../api/report/report.js";
import type { RunReport, WorkReport } from "../../api/report/work.js";
import { clip, oneLine, plural } from "../../core/format.js";
import { html, Markup } from "../../http/html.js";
import { dotted } from "../screens/words.js";
import * as words from "./words.js";

const STYLE = `
:root{color-scheme:light dark;--page:light-dark(#f6f6f3,#121315);--card:light-dark(#fff,#1c1e21);--ink:light-dark(#1c1d1f,#ececea);
--soft:light-dark(#5d6168,#a4a8af);--line:light-dark(#e0e1e3,#33363b);--tone:var(--soft)}
.green{--tone:light-dark(#15692f,#6fd48c)}.yellow{--tone:light-dark(#855400,#f2bf5e)}
.red{--tone:light-dark(#b0241c,#ff9c92)}.cyan{--tone:light-dark(#1f58c7,#8db4ff)}.dim{--tone:var(--soft)}
*{box-sizing:border-box;margin:0}
body{max-width:56rem;margin:auto;padding:clamp(1rem,4vw,2.5rem);background:var(--page);color:var(--ink);font:.9375rem/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
h1{font-size:1.5rem;letter-spacing:-.02em}
h2{margin:2rem 0 .75rem;font-size:1.0625rem}
h3{font-size:1rem;line-height:1.4}
small,dt,.soft{color:var(--soft);font-size:.8125rem}
small{display:block}
article,.tiles>div{padding:1rem;border:1px solid var(--line);border-radius:.75rem;background:var(--card)}
article{margin-bottom:.75rem;break-inside:avoid}
.tiles{display:grid;grid-template-columns:1.8fr 1fr 1fr 1fr;gap:.75rem;margin-top:1.25rem}
.tiles b{display:block;font-size:1.75rem;line-height:1.25;font-variant-numeric:tabular-nums}
.tiles .green b,.tiles .yellow b,dd.yellow{color:var(--tone)}
.need{border-inline-start:3px solid var(--tone)}
.need p{margin-top:.5rem;white-space:pre-wrap}
.head{display:flex;gap:.25rem .625rem;align-items:baseline}
.status{flex:none;padding:0 .5rem;border-radius:1rem;background:color-mix(in srgb,var(--tone) 11%,transparent);color:var(--tone);font-size:.8125rem;font-weight:600}
dl{display:grid;grid-template-columns:5.5rem 1fr;gap:.25rem .75rem;align-items:baseline}
dl:has(dt),ul{margin-top:.75rem}
ul{display:grid;gap:.375rem;padding:0;list-style:none}
li{display:flex;flex-wrap:wrap;gap:0 .625rem;align-items:baseline}
code{display:inline-flex;padding:.125rem .375rem;border-radius:.375rem;background:var(--page);font:.8125rem/1.7 ui-monospace,monospace;user-select:all;-webkit-user-select:all}
details,.rest{margin-top:.625rem;padding-top:.625rem;border-top:1px solid var(--line)}
summary{cursor:pointer;list-style:none}
summary::-webkit-details-marker{display:none}
summary .head::after{content:"+";margin-inline-start:auto;color:var(--soft)}
[open]>summary .head::after{content:"−"}
@media(max-width:38rem){.tiles{grid-template-columns:1fr 1fr}article>.head{flex-direction:column}ul{gap:.75rem}li{flex-direction:column-reverse}dl{grid-template-columns:4.75rem 1fr;column-gap:.5rem}}`;

const status = (work: WorkReport) =>
  html`<span class="status ${words.STYLES[work.status]}">${words.statusWords(work.status)}</span>`;

const facts = (work: WorkReport) => html`<dl>${words
  .factsOf(work)
  .map(({ label, text, isWarning }) => html`<dt>${label}</dt><dd class="${isWarning ? "yellow" : ""}">${text}</dd>`)}
${work.undo !== null && html`<dt>undo</dt><dd><code>${work.undo}</code></dd>`}</dl>`;

/** One that is sound folds to its title and its best evidence. */
function part(work: WorkReport) {
  const all = words.factsOf(work);
  const isSound = words.STYLES[work.status] === "green" && !all.some(({ isWarning }) => isWarning);
  const best = isSound && all[0] && oneLine(`${all[0].label}: ${all[0].text}`, 90);
  return html`<details${isSound ? "" : " open"}><summary><span class="head">${status(work)}<span>${work.title}</span></span>
<small>${dotted([work.commit?.id.slice(0, 10), words.spentWords(work), best])}</small></summary>${facts(work)}</details>`;
}

function runCard(run: RunReport) {
  const { shown, rest } = words.partsOf(run);
  return html`<article><div class="head">${status(run)}<h3>${oneLine(run.title, 200)}</h3></div>
<small>${dotted([run.runId, words.aboutRun(run)])}</small>${facts(run)}${shown.map(part)}
${rest !== null && html`<p class="rest soft">${rest}</p>`}</article>`;
}

const needCard = ({ title, from, text, next }: words.Need) =>
  html`<article class="need yellow"><h3>${title}</h3><small>${from}</small>${text !== "" && html`<p>${clip(text, 2_000)}</p>`}
<ul>${next.map(({ command, why }) => html`<li><code>${command}</code><span>${why}</span></li>`)}</ul></article>`;

function tiles(report: Report) {
  const { runs, statuses, landed, costUsd, questions } = report.totals;
  const [{ sum, caveat }, needs] = [words.spending(report), words.needCount(report)];
  const others = words.statusCounts(report).filter((count) => count.status !== "verified");
  const tile = (label: string, value: string | number, note: string, tone = "") =>
    html`<div class="${tone}"><small>${label}</small><b>${value}</b><small>${note}</small></div>`;
  const waits = [questions > 0 && plural(questions, "question"), needs > questions && plural(needs - questions, "run")];
  return html`<div class="tiles">${[
    tile(
      "Runs verified",
      `${statuses.verified ?? 0} of ${runs}`,
      others.map((count) => count.words.replaceAll(" ", "\u00a0")).join(", "),
      statuses.verified ? "green" : "",
    ),
    tile("Landed", landed, "runs and plan items merged"),
    tile("Spent", costUsd === null ? "–" : sum, costUsd === null && runs > 0 ? sum : caveat),
    tile(
      "Needs you",
      needs,
      report.runs.length < runs ? "of those shown" : waits.filter(Boolean).join(", ") || "nothing",
      needs > 0 ? "yellow" : "",
    ),
  ]}</div>`;
}

export function htmlReport(report: Report): string {
  const [needs, leftOut] = [words.needsOf(report), words.leftOutWords(report)];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<title>autoloop report · ${words.needWords(report)}</title><style>${new Markup(STYLE)}</style></head>
<body><main><h1>autoloop report</h1><p class="soft">${words.periodWords(report)}</p>${tiles(report)}
${needs.length > 0 && html`<h2>Needs you</h2>${needs.map(needCard)}`}
<h2>Runs</h2>${report.runs.length > 0 ? report.runs.map(runCard) : html`<p>${words.NOTHING}</p>`}
${leftOut !== null && html`<p class="soft">${leftOut}</p>`}</main></body></html>
`.source;
}
