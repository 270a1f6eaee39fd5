import assert from "node:assert/strict";
import { test } from "node:test";
import { findAccount } from "../src/login.js";

test("finds a known address", () => {
  assert.ok(findAccount("owner@example.com"));
});

test("turns a stranger away", () => {
  assert.equal(findAccount("stranger@example.com"), null);
});

test("ignores letter case", () => {
  assert.ok(findAccount("Owner@Example.com"));
});
