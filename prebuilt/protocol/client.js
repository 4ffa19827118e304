import {
  TasukuError2,
  isFinished2,
  outputBytes2,
  createClient2
} from "../chunk-rn6s3v8c.js";
export {
  TasukuError2 as TasukuError,
  createClient2 as createClient,
  isFinished2 as isFinished,
  outputBytes2 as outputBytes
};
