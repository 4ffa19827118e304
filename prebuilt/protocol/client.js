import {
  TasukuError2,
  isFinished2,
  outputBytes2,
  createClient2
} from "../chunk-npgqwv9x.js";
export {
  TasukuError2 as TasukuError,
  createClient2 as createClient,
  isFinished2 as isFinished,
  outputBytes2 as outputBytes
};
