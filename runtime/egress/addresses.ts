import ipaddr from "ipaddr.js";
import { TasukuError } from "../protocol/errors.ts";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Reads CIDR ranges or single addresses, separated by commas or spaces. */
export function parseRanges(text: string): string[] {
  return text
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(parseRange);
}

function parseRange(entry: string): string {
  const [address = "", bits, ...rest] = entry.split("/");
  const width = ipaddr.IPv4.isValidFourPartDecimal(address) ? 32 : ipaddr.IPv6.isValid(address) ? 128 : 0;
  if (width === 0 || rest.length > 0 || (bits !== undefined && !(/^\d{1,3}$/.test(bits) && Number(bits) <= width))) {
    throw new TasukuError("invalid_setting", `${JSON.stringify(entry)} is not an address range.`, {
      hint: "Write ranges as 10.0.0.0/8 or fd00::/8, separated by commas.",
      kind: "usage",
    });
  }
  return `${address}/${bits === undefined ? width : Number(bits)}`;
}

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");
/** Azure's host agent: a metadata service at an address that looks public. */
const AZURE_WIRE_SERVER = "168.63.129.16";

/**
 * Whether the proxy may connect to an address: a public one, or one that `privateRanges` covers.
 */
export function mayDial(text: string, privateRanges: readonly string[]): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  return isPublic(address) || privateRanges.some((range) => covers(range, address));
}

function covers(range: string, address: Address): boolean {
  const [base, bits] = ipaddr.parseCIDR(range);
  return base.kind() === address.kind() && address.match(base, bits);
}

function isPublic(address: Address): boolean {
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast" && address.toString() !== AZURE_WIRE_SERVER;
  // On an IPv6-only network every IPv4 host is reached this way, so the address inside decides.
  if (address.match(NAT64)) return isPublic(ipaddr.fromByteArray(address.toByteArray().slice(12)));
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}
