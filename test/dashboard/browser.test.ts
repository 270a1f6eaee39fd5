import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { CHROMIUM, openBrowser, seriousFaults, settled } from "../support/browser.js";
import { roundsDone, rulesOf, up } from "../support/hub.js";
import { FIX, needs, receipt, SOUND, test, until, write } from "../support/project.js";
import { awaiting, dashboard, tool } from "./support.js";

let browser: ReturnType<typeof openBrowser> | undefined;
afterAll(async () => (await browser)?.close());

/** `troubles` gathers script errors, breaches of the security policy, and requests to anywhere else. */
async function visit(link: string, options = {}) {
  browser ??= openBrowser();
  const page = await (await browser).newPage({ reducedMotion: "reduce", ...options });
  const troubles: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", ({ message }) => troubles.push(message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && troubles.push(line.text()));
  page.on("request", (request) => request.url().startsWith(new URL(link).origin) || troubles.push(request.url()));
  await page.goto(link);
  return {
    page,
    troubles,
    sees: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    press: (name: string) => page.getByRole("button", { name, exact: true }).click(),
    follow: (name: string) => page.getByRole("link", { name, exact: true }).first().click(),
    async scan() {
      await settled(page);
      troubles.push(...(await seriousFaults(page)));
    },
  };
}

test("a run is started, watched, answered, read, stopped and resumed from the page", { timeout: 240_000 }, async ({
  create,
  skip,
}) => {
  needs(skip, "chromium", CHROMIUM);
  const builder = [
    `${tool("Read", "add.js")}; ${awaiting("read")}; ${tool("Grep", "subtract")}; ${awaiting("ask")}
    autoloop ask "Which sign?" Plus Minus; say Asked.`,
    `${write("add.js", SOUND["add.js"])}autoloop emit continue "Tidy up"; say Changed.`,
    `${tool("Bash", "slow-tidy")}; ${awaiting("never")}`,
    "say Tidied.",
  ];
  const project = create({ builder, as: "claude" });
  const release = (name: string) => writeFileSync(join(project.lab, name), "");
  const first = await dashboard(project);
  const { page, troubles, sees, press, follow, scan } = await visit(first.link);
  await sees("Nothing has run yet");
  expect([page.url(), await page.evaluate("document.cookie")]).toEqual([`${first.url}/`, ""]);

  await follow("New run");
  await page.getByLabel("What should be done?").fill("Fix the add function");
  await scan();
  await page.getByLabel("What should be done?").press("Control+Enter");
  await sees("Read add.js");

  // The run outlives the dashboard, and the page catches up on what it missed.
  await first.stop("SIGKILL");
  await sees("The connection is lost");
  release("read");
  await dashboard(project, ["--port", first.port]);
  await sees("Grep subtract");
  await page.locator("main:not(:has(.fault))").waitFor();

  release("ask");
  await follow("Home");
  await sees("1 thing needs you");
  await scan();
  await until(async () => (await project.json("loops"))[0].state === "waiting");
  await press("Plus");
  await sees("Bash slow-tidy");
  expect(project.prompt(2)).toContain("Plus");

  await follow("Fix the add function");
  await follow("diff");
  await page.locator(".added", { hasText: "a + b" }).waitFor();
  await page.locator(".removed", { hasText: "a - b" }).waitFor();
  await scan();
  await page.goBack();

  await press("Stop");
  await page.keyboard.press("Escape");
  expect((await project.json("loops"))[0].state).toBe("running");
  await press("Stop");
  await scan();
  await press("Stop run");
  await page.locator(".verdict", { hasText: "Stopped" }).waitFor();
  await press("Guide");
  await page.getByLabel("Guidance").fill("Leave the tests alone");
  await press("Send guidance");
  await sees("You said: Leave the tests alone");
  await press("Resume");
  await page.locator(".verdict", { hasText: "Verified" }).waitFor();
  expect(project.prompt(4)).toContain("Leave the tests alone");
  await page.emulateMedia({ colorScheme: "dark" });
  await scan();
  expect(troubles).toEqual([]);
});

test("a run that spent its cap is resumed from the page only with a higher one", async ({ create, skip }) => {
  needs(skip, "chromium", CHROMIUM);
  const project = create({ builder: [`echo '{"cost_usd":2}' > "$AUTOLOOP_USAGE_FILE"; say Spent.`, FIX] });
  const [board] = await Promise.all([dashboard(project), project.run("--max-cost", "1", "--review", "off")]);
  const { page, press } = await visit(board.link);
  await page
    .getByRole("link", { name: /Fix the add function/ })
    .first()
    .click();
  await press("Resume");
  const cap = page.getByLabel("Most dollars");
  for (const tooLow of ["", "2"]) {
    await cap.fill(tooLow);
    await press("Resume run");
    expect(await cap.evaluate((input: HTMLInputElement) => input.validity.valid), `"${tooLow}"`).toBe(false);
  }
  await cap.fill("5");
  await press("Resume run");
  await page.locator(".verdict", { hasText: "Verified" }).waitFor();
  expect(project.calls()).toBe(2);
});

test("F45: HTML in goals, output, file names, events and cards stays text on the hub's dashboard", {
  timeout: 240_000,
}, async ({ create, skip }) => {
  needs(skip, "chromium", CHROMIUM);
  const markup = "<img src=x onerror=alert(1)>";
  const said = `${markup} <script>alert(1)</script> ![i](x.png) [a](javascript:alert(1)) **bold**`;
  const ask = [{ title: markup, text: markup, options: [markup, "No\u202e"] }];
  const builder = [`${write(markup, markup)}${FIX}; say '${said}'`, `cat <<'EOF'\n${said}\n${receipt({ ask })}\nEOF`];
  const project = create({ builder });
  const { runId } = await project.cli(...project.runArgs(`Fix ${markup}`, "--review", "off")).then(({ json }) => json);
  const [hub] = await Promise.all([
    up(project, { rules: rulesOf(project, [{ name: markup }]) }),
    project.cli("memory", "add", "learning", markup),
  ]);
  await project.cli("emit", "alert", "--summary", markup);
  await roundsDone(project, 2);
  const { page, troubles, sees, scan } = await visit(hub.link, { viewport: { width: 390, height: 800 } });
  const ofRun = ["", "/changes", "/rounds/1/prompt", "/rounds/1"].map((part) => `runs/${runId}${part}`);
  for (const address of ["", "runs", "memory", "hub", "hub/events", "hub/cards", "hub/rounds/1", ...ofRun]) {
    await page.goto("about:blank");
    await page.goto(`${hub.url}/#/${address}`);
    await sees(markup);
    await (address === "hub" ? scan() : settled(page));
    expect(await page.locator("body :is(img, script, [href^=javascript])").count(), address).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth"), address).toBe(390);
  }
  await page.goto(`${hub.url}/#/hub/cards`);
  await sees("No\ufffd");
  await page.goBack();
  expect(await page.locator(".prose strong").textContent()).toBe("bold");
  expect(troubles).toEqual([]);
});
