/** Pages with no script. Whatever is put into `html` is escaped, unless `html` made it. */
import { sha256 } from "../hub/secrets.js";

export class Markup {
  readonly source: string;
  constructor(source: string) {
    this.source = source;
  }
}

type Part = Markup | string | number | false | null | Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(render).join("");
  if (part === false || part === null) return "";
  // Overrides of direction could make one option read as another.
  return String(part)
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, "")
    .replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export const html = (strings: TemplateStringsArray, ...parts: Part[]) =>
  new Markup(String.raw({ raw: strings }, ...parts.map(render)));

const STYLE = `
:root{color-scheme:light dark;--page:#f4f4f1;--card:#fff;--ink:#1c1d1f;--soft:#5d6168;--line:#cfd1d4;--accent:#1f58c7}
@media(prefers-color-scheme:dark){:root{--page:#131416;--card:#1e2023;--ink:#ececea;--soft:#a4a8af;--line:#44484e;--accent:#8db4ff}}
*{box-sizing:border-box}
body{max-width:40rem;margin:0 auto;padding:1rem;background:var(--page);color:var(--ink);font:1rem/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
header,small,label{color:var(--soft);font-size:.875rem}
header{font-weight:600}
article{margin:.75rem 0 1rem;padding:1.25rem;border:1px solid var(--line);border-radius:.75rem;background:var(--card)}
h1,h2{margin:.25rem 0 .5rem;font-size:1.25rem;line-height:1.3}
p{margin:.5rem 0;white-space:pre-wrap}
form{display:grid;gap:.625rem;margin-top:1rem}
button,textarea{width:100%;min-height:3rem;padding:.625rem .875rem;border:1px solid var(--line);border-radius:.5rem;background:none;color:inherit;font:inherit}
button{font-weight:600;cursor:pointer}
button[name]{border-color:var(--accent);color:var(--accent);text-align:start}
button small{display:block;font-weight:400}
button:hover,button:active{background:var(--page)}
label{margin-top:.5rem}
textarea{resize:vertical}
[role=alert]{margin:0;color:light-dark(#b3261e,#ffb4ab);font-weight:600}
a{color:var(--accent)}`;

export const PAGE_HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; style-src 'sha256-${Buffer.from(sha256(STYLE), "hex").toString("base64")}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  // With no-referrer, a browser would post the form with `Origin: null`.
  "referrer-policy": "same-origin",
  "x-robots-tag": "noindex",
};

export const page = (title: string, main: Part) => html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>${title} · autoloop</title><style>${new Markup(STYLE)}</style></head>
<body><header>autoloop</header><main>${main}</main></body></html>
`;

export const messagePage = (title: string, text: string) =>
  page(title, html`<article><h1>${title}</h1><p>${text}</p></article>`);
