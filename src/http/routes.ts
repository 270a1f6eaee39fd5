/** Every route, and who may call it. */
import { version } from "../host/package.js";
import { KEY_KINDS } from "../journal/keys.js";
import type { Call, Handle, PlainHandle, Route } from "./call.js";
import { Refusal } from "./exchange.js";
import * as cards from "./routes/cards.js";
import * as owner from "./routes/owner.js";
import * as pages from "./routes/pages.js";
import * as sources from "./routes/sources.js";

const noWorkers: Handle = () => {
  throw new Refusal(501, "The worker routes are not offered: `autoloop up` runs every agent itself.");
};

const plainRow = (method: Route["method"], path: string, access: Route["access"], handle: PlainHandle): Route => ({
  ...{ method, path, access, handle },
  isPage: !/^\/(v1|api|healthz)/.test(path),
  ofDashboard: false,
  ingests: false,
  needsPerson: method !== "GET" && typeof access !== "string" && access.includes("owner"),
});

const row = (method: Route["method"], path: string, access: Route["access"], handle: Handle): Route =>
  plainRow(method, path, access, (call) => {
    if (call.site.hub) return handle(call as Call);
    throw new Refusal(404, "That route is the hub's. `autoloop up` serves it, and the dashboard too.");
  });

/** Its code is loaded by the first request, so that a hub that nobody looks at stays small. */
const dashboard = (
  method: Route["method"],
  path: string,
  name: keyof typeof import("./routes/dashboard.js"),
): Route => ({
  ...plainRow(method, path, ["owner"], async (call) => (await import("./routes/dashboard.js"))[name](call)),
  ofDashboard: true,
});

export const ROUTES = [
  { ...row("POST", "/v1/events", ["source"], sources.postEvent), ingests: true },
  row("GET", "/v1/events/<number>", ["source"], sources.getEvent),
  { ...row("POST", "/v1/in/<name>", "signed", sources.postWebhook), ingests: true },
  row("POST", "/v1/tell", ["source", "worker"], sources.tell),

  row("GET", "/v1/cards/next", ["channel"], cards.next),
  row("POST", "/v1/cards/<number>/delivered", ["channel"], cards.reportDelivered),
  row("POST", "/v1/cards/<number>/failed", ["channel"], cards.reportFailed),
  row("POST", "/v1/cards/<number>/answer", ["owner", "channel"], cards.answer),
  row("POST", "/v1/cards/<number>/resolve", ["owner"], cards.resolve),

  row("GET", "/v1/state", ["owner"], owner.state),
  row("GET", "/v1/stream", ["owner"], owner.stream),
  row("GET", "/v1/runs/<number>/why", ["owner"], owner.explainJob),
  row("POST", "/v1/runs/<number>/cancel", ["owner"], owner.cancel),
  row("POST", "/v1/rules/<name>/pause", ["owner"], owner.pause),
  row("POST", "/v1/rules/<name>/resume", ["owner"], owner.resume),
  row("POST", "/v1/rules/<name>/run", ["owner"], owner.run),
  row("POST", "/v1/rules/<name>/replay", ["owner"], owner.replay),
  row("DELETE", "/v1/keys/<name>/<name>", ["owner"], owner.deleteKey),

  dashboard("GET", "/", "page"),
  dashboard("GET", "/assets/<name>", "asset"),
  dashboard("GET", "/api/views/<name>", "view"),
  dashboard("POST", "/api/actions/<name>", "act"),
  dashboard("GET", "/api/live", "live"),

  dashboard("GET", "/api/runs", "listRuns"),
  dashboard("POST", "/api/runs", "startRun"),
  dashboard("GET", "/api/runs/<name>", "showRun"),
  dashboard("GET", "/api/runs/<name>/events", "runEvents"),
  dashboard("GET", "/api/runs/<name>/artifacts", "runArtifacts"),
  dashboard("GET", "/api/runs/<name>/artifact", "runDocument"),
  dashboard("POST", "/api/runs/<name>/guide", "guideRun"),
  dashboard("GET", "/api/presets", "listPresets"),
  dashboard("GET", "/api/stream", "streamRuns"),

  row("GET", "/c/<name>", "signed", pages.linked),
  { ...row("POST", "/c/<name>", "signed", pages.answerByLink), needsPerson: true },
  plainRow("GET", "/healthz", "open", () => ({ ok: true, commit: version })),

  row("GET", "/v1/work", KEY_KINDS, noWorkers),
  row("POST", "/v1/runs/<number>/started", KEY_KINDS, noWorkers),
  row("POST", "/v1/runs/<number>/result", KEY_KINDS, noWorkers),
];

const PATTERNS = ROUTES.map((route) => ({
  route,
  pattern: new RegExp(`^${route.path.replaceAll("<number>", "(\\d{1,15})").replaceAll("<name>", "([^/]+)")}$`),
}));

export function routeFor(method: string, path: string): { route: Route; params: string[] } {
  for (const { route, pattern } of PATTERNS) {
    const takesHead = route.access === "open" || (route.ofDashboard && route.isPage);
    const found = (route.method === method || (method === "HEAD" && takesHead)) && pattern.exec(path);
    if (!found) continue;
    try {
      return { route, params: found.slice(1).map(decodeURIComponent) };
    } catch {
      throw new Refusal(400, "The path is not URL-encoded UTF-8.");
    }
  }
  const other = PATTERNS.find(({ pattern }) => pattern.test(path));
  throw new Refusal(404, other ? `That route takes ${other.route.method}.` : "There is no such route.");
}
