import { rewind } from "../../api/drive/rewind.js";
import { listSome, plural } from "../../core/format.js";
import { wholeNumber } from "../numbers.js";
import { report } from "../output.js";
import type { Handler } from "../table.js";

export const rewindCommand: Handler = async ([id = "", round = "", ...paths], flags) =>
  report(
    await rewind(id, /^(undo|[0-9a-f]{12,})$/.test(round) ? round : wholeNumber(round, "ROUND"), { paths }),
    flags,
    ({ runId, files, undo }, paint) =>
      files.length === 0
        ? ["The files are already as they were then."]
        : [
            paint("plain", `Restored ${plural(files.length, "file")}: ${listSome(files)}`),
            `To take that back: autoloop rewind ${runId} ${undo}`,
          ],
  );
