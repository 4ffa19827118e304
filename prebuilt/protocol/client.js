import {
  TasukuError2,
  isFinished2,
  outputBytes2,
  continuation2,
  createClient2
} from "../chunk-1dam5cwc.js";
export {
  TasukuError2 as TasukuError,
  continuation2 as continuation,
  createClient2 as createClient,
  isFinished2 as isFinished,
  outputBytes2 as outputBytes
};
