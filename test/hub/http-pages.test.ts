import { createHash } from "node:crypto";
import { expect } from "vitest";
import { test } from "../support/project.js";
import { asked, contextOf, FORM, hubWithKeys, QUESTION } from "./http-support.js";

const MARKUP = `</textarea><script>alert("1")</script><img src=x>`;
const ask = { ...QUESTION, title: MARKUP, text: MARKUP, options: [MARKUP, "Publish"], deadline: "2h", default: 0 };

function expectOnlyText({ text, headers }) {
  const style = createHash("sha256")
    .update(/<style>(.*)<\/style>/s.exec(text)[1])
    .digest("base64");
  expect(headers["content-security-policy"]).toContain(`default-src 'none'; style-src 'sha256-${style}';`);
  expect(text).not.toMatch(/<script|<img/);
  expect(text).toContain("&#60;script&#62;alert(&#34;1&#34;)");
}

test("F45: the printed link signs a browser in, and its page answers a card", async ({ create }) => {
  const hub = await hubWithKeys(create, { ask });
  await asked(hub);
  const stranger = await hub.send("GET /");
  expect([stranger.status, stranger.text.includes("Publish")]).toEqual([401, false]);
  expect((await hub.send(`GET /v1/state?token=${hub.token}`)).status).toBe(401);

  const exchange = await hub.send(`GET ${hub.link.slice(hub.url.length)}`);
  expect(exchange.status).toBe(200);
  expect(exchange.headers["set-cookie"][0]).toMatch(/; HttpOnly; SameSite=Lax$/);
  const cookie = `other=1; ${exchange.headers["set-cookie"][0].split(";")[0]}`;
  const [, pass] = /data-pass="(.+?)"/.exec(exchange.text);
  expect((await hub.send("GET /", { headers: { cookie } })).status).toBe(200);
  expect((await hub.send("GET /v1/state", { headers: { cookie } })).status).toBe(200);
  expect((await hub.send("POST /v1/cards/1/answer", { headers: { cookie }, body: { choice: 0 } })).status).toBe(403);

  const headers = { cookie, "x-autoloop-pass": pass };
  const from = (origin: string, option: number) =>
    hub.send("POST /api/actions/answer", { headers: { ...headers, origin }, body: { card: 1, option } });
  expect((await from("http://127.0.0.1:1", 1)).status).toBe(403);
  expect((await from(hub.url, 2)).json).toMatchObject({ changed: true });
  expect((await contextOf(hub.project, 2)).answers).toMatchObject([{ choice: 1, text: null, by: "owner" }]);
});

test("a signed link answers its own card once, and only when the form is posted", async ({ create }) => {
  const hub = await hubWithKeys(create, { ask, config: { hub: { publicUrl: "https://hub.example" } } });
  await asked(hub);
  const { link } = (await hub.send("GET /v1/cards/next?wait=30", { key: hub.keys.channel })).json.card;
  const path = link.replace("https://hub.example", "");
  await hub.send("POST /v1/tell", { key: hub.keys.source, body: { key: "k", text: "Another card" } });
  const { seq } = await hub.state();
  const post = (to: string, body: string) => hub.send(`POST ${to}`, { headers: FORM, body });

  const form = await hub.send(`GET ${path}?choice=1`);
  expectOnlyText(form);
  expect(form.text).toMatch(/With no answer by \d{4}-.* is taken/);
  for (const forged of [path.replace("/1-", "/2-"), path.slice(0, -1), "/c/1", "/c/1-"]) {
    expect([(await hub.send(`GET ${forged}`)).status, (await post(forged, "choice=1")).status]).toEqual([401, 401]);
  }
  expect((await post(path, "text=+")).text).toContain("The answer is empty.");
  const mistaken = await post(path, new URLSearchParams({ choice: "7", text: `Mine ${MARKUP}` }).toString());
  expect([mistaken.status, mistaken.text.includes(">Mine &#60;")]).toEqual([400, true]);
  expectOnlyText(mistaken);
  // A browser would cut a pasted answer at `maxlength` without a word.
  const essay = "w".repeat(4_001);
  expect((await post(path, `text=${essay}`)).text).toMatch(new RegExp(`4,?000 characters.*>${essay}<`, "s"));
  expect(form.text).not.toContain("maxlength");
  expect((await hub.state()).seq).toBe(seq);

  for (const body of ["choice=1&text=%E5%A5%BD%0D%0Ago", "choice=0"]) {
    expect(await post(path, body)).toMatchObject({ status: 303, headers: { location: path.slice("/c/".length) } });
  }
  const receipt = await hub.send(`GET ${path}`);
  expect([receipt.text.includes("Answered:</b> Publish"), receipt.text.includes("<form")]).toEqual([true, false]);
  expect((await contextOf(hub.project, 2)).answers).toMatchObject([{ choice: 1, text: "好\ngo", by: "link" }]);
});
