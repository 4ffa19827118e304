"""A run that makes one of everything for another run to try, says where, and waits."""
import ctypes, json, os, socket, time, uuid

def listener(family, address):
    server = socket.socket(family)
    server.bind(address)
    server.listen(16)
    return server

name = "tasuku-test-" + uuid.uuid4().hex
path = os.environ["TMPDIR"] + "/s"
tcp, unix, abstract = listener(socket.AF_INET, ("127.0.0.1", 0)), listener(socket.AF_UNIX, path), listener(socket.AF_UNIX, "\0" + name)
master, slave = os.openpty()
open("private.txt", "w").write("private")
os.close(os.open("/dev/shm/" + name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
key = uuid.uuid4().int % 2**30 + 1
segment = ctypes.CDLL(None).shmget(key, 4096, 0o1666)
assert segment >= 0
proxy = os.environ.get("HTTP_PROXY", ":0").rsplit(":", 1)[1]
print(json.dumps(dict(pid=os.getpid(), key=key, segment=segment,
                      file=os.path.abspath("private.txt"), port=tcp.getsockname()[1], unix=path,
                      abstract=name, terminal=os.ttyname(slave), memory="/dev/shm/" + name, proxy=int(proxy))), flush=True)
time.sleep(600)
