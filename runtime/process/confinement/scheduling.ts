// Linux lets a process change the limits and priority of any process of the same user, including
// the server. These handlers restrict a step to its own processes.
import { ERRNO } from "../libc.ts";
import { type Answer, type Handlers, isOwnProcess, type Request } from "./request.ts";

const PRIO_PROCESS = 0;
const IOPRIO_WHO_PROCESS = 1;

const onlyOwn = (pid: number): Answer => (pid === 0 || isOwnProcess(pid) ? "proceed" : -ERRNO.EPERM);
const byPid = (request: Request): Answer => onlyOwn(request.int(0));

export const schedulingHandlers: Handlers = {
  prlimit64: byPid,
  sched_setaffinity: byPid,
  sched_setattr: byPid,
  sched_setparam: byPid,
  sched_setscheduler: byPid,
  setpriority: (request) => (request.int(0) === PRIO_PROCESS ? onlyOwn(request.int(1)) : -ERRNO.EPERM),
  ioprio_set: (request) => (request.int(0) === IOPRIO_WHO_PROCESS ? onlyOwn(request.int(1)) : -ERRNO.EPERM),
};
