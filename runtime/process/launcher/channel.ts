import { ERRNO, errno, libc, POLLIN, POLLOUT, poll, type Watch } from "../libc.ts";
import { createMessageParser, type Order, type Report } from "./messages.ts";

/** A launcher's end of its connection to the server. */
export interface Channel {
  /** Orders that have been read but not yet handled. */
  orders: Order[];
  /** False once the server has hung up or died. */
  open: boolean;
  watch: Watch;
  report(report: Report): void;
}

export function openChannel(): Channel {
  const parse = createMessageParser<Order>();
  const buffer = Buffer.alloc(64 * 1024);
  const mayRetry = (): boolean => errno() === ERRNO.EAGAIN || errno() === ERRNO.EINTR;
  const channel: Channel = {
    orders: [],
    open: true,
    watch: {
      descriptor: 0,
      events: POLLIN,
      onReady() {
        const count = libc.read(0, buffer, buffer.length);
        if (count > 0) channel.orders.push(...parse(buffer.subarray(0, count)));
        else if (count === 0 || !mayRetry()) channel.open = false;
      },
    },
    report(report) {
      let rest = Buffer.from(`${JSON.stringify(report)}\n`);
      while (channel.open && rest.length > 0) {
        const count = libc.write(1, rest, rest.length);
        if (count >= 0) rest = rest.subarray(count);
        else if (mayRetry()) poll([{ descriptor: 1, events: POLLOUT, onReady() {} }], -1);
        else channel.open = false;
      }
    },
  };
  return channel;
}
