import * as v from "valibot";

/** What a schema found wrong, and where. */
export const issueWords = (issue: v.BaseIssue<unknown>) =>
  [v.getDotPath(issue), issue.message].filter(Boolean).join(": ");
