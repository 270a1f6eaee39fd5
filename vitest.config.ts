import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Short files that run long. With no earlier timings vitest goes by size, and would end on these with cores idle. */
const LONG =
  /\/(package|crash|plan-crash|chaos|outages|compression|real-goals|real-clis?|supervision|browser)\.test\.ts$/;

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isLong = ({ moduleId }: TestSpecification) => Number(LONG.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  // What the bundler fills in, for tests that import the source.
  define: { PACKAGE_VERSION: '"0.0.0"', BUNDLE_TO_PACKAGE: '"../.."' },
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**"],
    testTimeout: 90_000,
    // Six tests at most, on two cores. The third file keeps both at work while another waits.
    maxConcurrency: 2,
    maxWorkers: 3,
    sequence: { sequencer: LongFirst },
  },
});
