// Linux's values, which are the same on x86-64 and arm64 unless chosen here by architecture.
export const AT_FDCWD = -100;
export const AT_SYMLINK_NOFOLLOW = 0x100;
export const AT_EMPTY_PATH = 0x1000;

export const O_ACCMODE = 3;
export const O_WRONLY = 1;
export const O_RDWR = 2;
export const O_CREAT = 0x40;
export const O_EXCL = 0x80;
export const O_NOCTTY = 0x100;
export const O_TRUNC = 0x200;
export const O_NONBLOCK = 0x800;
export const O_CLOEXEC = 0x80000;
export const O_PATH = 0x200000;
export const NOFOLLOW_ON = { x64: 0x20000, arm64: 0x8000 };
export const O_NOFOLLOW = process.arch === "arm64" ? NOFOLLOW_ON.arm64 : NOFOLLOW_ON.x64;

export const AF_UNIX = 1;
export const AF_INET = 2;
export const AF_INET6 = 10;
export const AF_NETLINK = 16;
export const SOCK_STREAM = 1;
export const SOCK_DGRAM = 2;
export const SOCK_SEQPACKET = 5;
export const SOCK_TYPE_MASK = 0xf;
export const IPPROTO_TCP = 6;
export const SHUT_RDWR = 2;
export const SOL_SOCKET = 1;
export const SO_BINDTODEVICE = 25;

export const TIOCGPTPEER = 0x5441;
export const PR_SET_CHILD_SUBREAPER = 36;
export const PR_SET_NO_NEW_PRIVS = 38;
export const SECCOMP_RET_USER_NOTIF = 0x7fc00000;
