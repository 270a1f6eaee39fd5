import { driveAlone } from "../../api/drive/drive-alone.js";
import { serveOneCall } from "../../api/drive/other-process.js";
import * as operations from "../../api/operations.js";
import type { Handler } from "../table.js";

export const sdkHostCommand: Handler = () => void serveOneCall({ ...operations, driveAlone });
