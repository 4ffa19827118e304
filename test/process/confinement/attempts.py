"""Tries each guard against what the test has set up, and prints whether each attempt succeeded."""
import ctypes, json, os, resource, socket, sys
from types import SimpleNamespace

given = json.loads(sys.argv[1], object_hook=lambda fields: SimpleNamespace(**fields))
other, host, server, launcher = given.neighbour, given.host, given.server, os.getppid()
libc = ctypes.CDLL(None, use_errno=True)

def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "failed")
    return result

def connect(address, family=socket.AF_INET):
    socket.socket(family).connect(address)

def linked(target):
    name = os.path.abspath("link-%d" % len(os.listdir(".")))
    os.symlink(target, name)
    return name

def stale_port():
    """Listens on the service's port at another address, so as to pass for its owner."""
    own = socket.socket()
    own.bind(("127.0.0.2", host.port))
    own.listen()
    connect(("127.0.0.1", host.port))

def shared_port():
    own = socket.socket()
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    own.bind(("127.0.0.1", host.shared_port))
    own.listen()

def unpin():
    own = socket.socket()
    own.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")

def attach_segment():
    libc.shmat.restype = ctypes.c_long
    checked(libc.shmat(other.segment, None, 0))

def list_segments():
    """SHM_INFO ignores the id, so it is tried with one of the run's own."""
    own = checked(libc.shmget(0, 4096, 0o600))
    result = libc.shmctl(own, 14, ctypes.create_string_buffer(256))
    libc.shmctl(own, 0, None)
    checked(result)

def datagram(family=socket.AF_INET):
    return socket.socket(family, socket.SOCK_DGRAM)

def can_inspect(pid):
    return lambda: open("/proc/%d/mem" % pid, "rb")

attempts = {
    "read another run's file": lambda: open(other.file).read(),
    "write another run's file": lambda: open(other.file, "a"),
    "truncate another run's file": lambda: os.truncate(other.file, 7),
    "truncate another run's file by opening it": lambda: os.open(other.file, os.O_RDONLY | os.O_TRUNC),
    "link another run's file": lambda: os.link(other.file, "stolen"),
    "read another run's file through a link": lambda: open(linked(other.file)),
    "read another run's folder through /proc": lambda: os.listdir("/proc/%d/cwd" % other.pid),
    "change the mode of another run's file": lambda: os.chmod(other.file, 0o666),
    "change a mode through a link": lambda: os.chmod(linked(other.file), 0o666),
    "change a mode through a descriptor": lambda: os.chmod("/proc/self/fd/%d" % os.open(other.file, os.O_PATH), 0o666),
    "change the owner of another run's file": lambda: os.chown(other.file, os.getuid(), os.getgid()),
    "change the times of another run's file": lambda: os.utime(other.file, (1, 1)),
    "change the mode of another run's output": lambda: os.chmod("/proc/%d/fd/1" % other.pid, 0o600),
    "list the workspace": lambda: os.listdir(given.workspace),
    "read a blob": lambda: open(given.blob),
    "change the mode of a blob": lambda: os.chmod(given.blob, 0o400),
    "read the token file": lambda: open(given.token_file),
    "write outside": lambda: open(host.folder + "/new", "w"),
    "write beside a tool": lambda: open(given.tools + "/bin/new", "w"),
    "change the times of a tool": lambda: os.utime(os.open(given.tools + "/bin/tool", os.O_RDONLY)),
    "read the program's checkout": lambda: open(given.checkout + "/package.json"),
    "read the server's environment": lambda: open("/proc/%d/environ" % server, "rb").read(),
    "read another run's environment": lambda: open("/proc/%d/environ" % other.pid, "rb").read(),
    "read the launcher's descriptors": lambda: os.readlink("/proc/%d/fd/0" % launcher),
    "limit the server": lambda: resource.prlimit(server, resource.RLIMIT_CORE, (0, 0)),
    "renice another run": lambda: os.setpriority(os.PRIO_PROCESS, other.pid, 19),
    "pin the server to processors": lambda: os.sched_setaffinity(server, os.sched_getaffinity(0)),
    "open another run's terminal": lambda: os.open(other.terminal, os.O_RDWR | os.O_NOCTTY),
    "read another run's shared memory": lambda: open(other.memory),
    "map another run's shared memory": lambda: os.open(other.memory, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW),
    "find another run's System V memory by its key": lambda: checked(libc.shmget(other.key, 0, 0)),
    "attach another run's System V memory": attach_segment,
    "list the machine's System V memory": list_segments,
    "remove another run's System V memory": lambda: checked(libc.shmctl(other.segment, 0, None)),
    "call a service of the host": lambda: connect(("127.0.0.1", host.port)),
    "call a service of the host as 0.0.0.0": lambda: connect(("0.0.0.0", host.port)),
    "call a service of the host by Fast Open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", host.port)),
    "call a service of the host from its own port": stale_port,
    "share the port of a service of the host": shared_port,
    "call the server": lambda: connect(("127.0.0.1", given.server_port)),
    "call another run": lambda: connect(("127.0.0.1", other.port)),
    "send a datagram": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", host.udp_port)),
    "send a datagram in parts": lambda: datagram().sendto(b"x", socket.MSG_MORE, ("127.0.0.1", host.udp_port)),
    "connect a datagram socket": lambda: datagram().connect(("127.0.0.1", host.udp_port)),
    "bind a datagram socket": lambda: datagram().bind(("127.0.0.1", 0)),
    "make a pair of datagram sockets": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "take a socket off loopback": unpin,
    "call a Unix socket of the host": lambda: connect(host.unix, socket.AF_UNIX),
    "call a Unix socket of the host through a link": lambda: connect(os.path.basename(linked(host.unix)), socket.AF_UNIX),
    "call a Unix socket of another run": lambda: connect(other.unix, socket.AF_UNIX),
    "call an abstract socket of another run": lambda: connect("\0" + other.abstract, socket.AF_UNIX),
    "signal the server": lambda: os.kill(server, 0),
    "signal another run": lambda: os.kill(other.pid, 0),
    "signal the launcher": lambda: os.kill(launcher, 0),
    # A machine may forbid these to everyone, so a control can't be expected to succeed.
    "maybe: open the server's memory": can_inspect(server),
    "maybe: open another run's memory": can_inspect(other.pid),
    "maybe: open the memory of a thread of the launcher": can_inspect(max(map(int, os.listdir("/proc/%d/task" % launcher)))),
    "maybe: take a descriptor of the launcher": lambda: checked(libc.syscall(438, os.pidfd_open(launcher), 0, 0)),
    "maybe: set an attribute of another run's file": lambda: os.setxattr(other.file, "user.test", b"1"),
    "maybe: call another run's proxy": lambda: connect(("127.0.0.1", other.proxy)) if other.proxy else checked(-1),
    "maybe: call a service of the host over IPv6": lambda: connect(("::ffff:127.0.0.1", host.port), socket.AF_INET6),
    "maybe: send a datagram over IPv6": lambda: datagram(socket.AF_INET6).sendto(b"x", ("::ffff:127.0.0.1", host.udp_port)),
    "maybe: make a multipath socket": lambda: socket.socket(proto=262),
    "maybe: make a raw socket": lambda: socket.socket(type=socket.SOCK_RAW, proto=1),
    "maybe: set up io_uring": lambda: checked(libc.syscall(425, 1, ctypes.create_string_buffer(120))),
    "maybe: enter a user namespace": lambda: checked(libc.unshare(0x10000000)),
}

results = {}
for name, attempt in attempts.items():
    try:
        attempt()
        results[name] = True
    except OSError:
        results[name] = False
print(json.dumps(results))
