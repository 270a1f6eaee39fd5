// Preloaded into the engine. Time runs as usual, and also moves on when the file $LAB/clock says so.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as realSleep } from "node:timers/promises";
import { install } from "@sinonjs/fake-timers";

delete process.env.NODE_OPTIONS;
const file = `${process.env.LAB}/clock`;
const [sleep, realNow] = [realSleep, performance.now.bind(performance)];
const keepAlive = setInterval(() => {}, 1000);
const clock = install({
  now: Date.now(),
  toFake: ["Date", "setTimeout", "clearTimeout", "setInterval", "clearInterval"],
});

async function follow() {
  for (let last = realNow(); ; await sleep(10, null, { ref: false })) {
    const elapsed = Math.floor(realNow() - last);
    last += elapsed;
    clock.tick(elapsed);
    if (clock.countTimers() > 0) keepAlive.ref();
    else keepAlive.unref();
    if (!existsSync(file)) continue;
    const [how, seconds] = readFileSync(file, "utf8").trim().split(" ");
    // Its writer has made it, and has yet to fill it.
    if (!seconds) continue;
    if (how === "suspend") clock.setSystemTime(Date.now() + seconds * 1000);
    // In slices, so that the engine can act in between.
    for (let left = how === "pass" ? Number(seconds) : 0; left > 0; left -= 1) {
      clock.tick(1000);
      await (left % 20 === 0 ? sleep(2) : null);
    }
    rmSync(file);
    last = realNow();
  }
}
void follow();
