import {
  type ParameterValues,
  parameterError,
  percentDecode,
  readParameters,
} from "../../../runtime/protocol/parameters.ts";
import { restParameter } from "../../../runtime/protocol/route.ts";
import type { RouteMatch } from "../../../runtime/protocol/routing.ts";

/** A handler's input. Throws if a parameter does not fit its schema in the route table. */
export function validInput({ route, params }: RouteMatch, request: Request): ParameterValues & { request: Request } {
  const rest = restParameter(route);
  // Nothing has an empty name, so a name that can't be decoded is simply not found.
  const decoded = rest ? { ...params, [rest]: percentDecode(params[rest] ?? "") ?? "" } : params;
  const values = readParameters(route, request, decoded);
  const error = parameterError(route, values);
  if (error) throw error;
  return { ...values, request };
}
