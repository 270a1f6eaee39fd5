import assert from "node:assert";
import { test } from "node:test";
import { slug } from "../slug.js";

test("joins words", () => assert.equal(slug("a b"), "a-b"));
test("lower-cases", () => assert.equal(slug("Hello"), "hello"));
