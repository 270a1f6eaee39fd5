import { utimesSync } from "node:fs";
import { expect } from "vitest";
import { receipt, SOUND, test, write } from "../support/project.js";
import { installed, NOT_NOW, website } from "./templates-support.js";

test("daily-brief writes a brief and tells its first line", async ({ create }) => {
  const project = create({ builder: [`${write("briefs/today.md", "All quiet")}say 'The release is ready.'`] });
  const hub = await installed(project, "daily-brief", NOT_NOW);
  expect(JSON.stringify((await hub.run("brief")).recentCards)).toContain("The release is ready.");
  expect(project.prompt(1)).toContain("briefs/YYYY-MM-DD.md");
  expect(project.read("briefs/today.md")).toBe("All quiet\n");
});

test("alert-triage restarts once for an approved card, and never for a rejected one", async ({ create }) => {
  const proposal = (id: string) =>
    `say 'The pool is exhausted.'; cat <<'EOF'\n${receipt({ events: [{ id, type: "restart", summary: "Frees the pool" }] })}\nEOF`;
  const project = create({ builder: [proposal("restart:1"), proposal("restart:2")] });
  const hub = await installed(project, "alert-triage", 'restart=echo once >> "$LAB/restarts"');
  const send = await hub.sender("alerts");
  const [first] = (await send({ id: "1", type: "alert.errors", subject: "api" })).cards;
  expect(`${first.title}${first.text}`).toContain("Frees the pool");
  await hub.reject(first);
  const [second] = (await send({ id: "2", type: "alert.errors", subject: "api" })).cards;
  expect(project.labFile("restarts")).toBeNull();
  await hub.approve(second);
  expect(project.labFile("restarts")).toBe("once\n");
});

test("feedback sends the approved reply, and a failed reply does not repeat the fix", async ({ create }) => {
  const words = "Sums were wrong, $(touch pwned). A fix is on its way.";
  const project = create({ builder: [`${write("add.js", SOUND["add.js"])}say '${words}'`] });
  const reply = 'reply=test -e online && { echo "$FEEDBACK_SUBJECT"; cat; } >> "$LAB/sent"';
  const hub = await installed(project, "feedback", reply);
  const send = await hub.sender("feedback");
  const [card] = (await send({ id: "1", type: "feedback.new", subject: "ticket-4", detail: "2+3?" })).cards;
  expect(card.text).toContain(words);
  expect(card.text).toContain("passes now");
  expect((await hub.approve(card)).cards).toMatchObject([{ text: expect.stringContaining("exit code 1") }]);
  project.write({ online: "" });
  await hub.run("feedback-reply", "--subject", "ticket-4");
  expect([project.labFile("sent"), project.calls(), project.read("pwned")]).toEqual([`ticket-4\n${words}\n`, 1, null]);
});

test("website-patrol speaks once for an outage, follows no redirect, and closes on recovery", async ({ create }) => {
  const project = create({ builder: ["say 'The last deploy broke it.'"] });
  let page = [200, "Welcome"];
  const paths = new Set();
  const url = await website((request, response) => {
    paths.add(request.url);
    response.writeHead(page[0], { location: "/login" }).end(page[1]);
  });
  const hub = await installed(project, "website-patrol", NOT_NOW, `url=${url}/`, "expect=Welcome");
  const probe = async (...answer) => {
    page = answer;
    return [(await hub.run("patrol")).cards.map(({ text }) => text), project.calls()];
  };
  expect(await probe(200, "Welcome")).toEqual([[], 0]);
  expect(await probe(302, "Welcome")).toEqual([["It answers with status 302."], 1]);
  expect(await probe(503, "")).toEqual([["It answers with status 302."], 1]);
  expect(await probe(200, "Welcome")).toEqual([[], 1]);
  expect(await probe(200, "Oops")).toEqual([['Its page lacks "Welcome".'], 2]);
  // Acknowledging the notice does not end the outage.
  await hub.after("answer", String((await hub.settled()).cards[0].id));
  expect(await probe(200, "Oops")).toEqual([[], 2]);
  expect([...paths]).toEqual(["/"]);
});

test("weekly-report starts its agent only on a complete snapshot", async ({ create }) => {
  const files = { "notes/new.md": "Hired a designer", "notes/old.md": "Last year's plan" };
  const project = create({ files, builder: ['cp .autoloop/weekly/snapshot.md "$LAB/seen"; say "A good week."'] });
  utimesSync(`${project.dir}/notes/old.md`, 1, 1);
  const hub = await installed(project, "weekly-report", NOT_NOW, 'command=cat "$LAB/sales"');
  expect((await hub.run("week")).cards).toMatchObject([{ text: expect.stringContaining("sales") }]);
  expect(project.calls()).toBe(0);

  project.write({ "../sales": "41 orders" });
  expect((await hub.run("week")).cards).toEqual([]);
  expect(project.labFile("seen")).toMatch(/test: Start.*Hired a designer.*41 orders/s);
  expect(project.labFile("seen")).not.toContain("Last year");
  expect(project.git("status", "--short")).toBe("");
});
