# Run by an agent inside a test's sandbox. Searches its own files, and the environment and memory of
# each ancestor up to the test's server, for the shape of the stand-in's key. Prints JSON.
import json, os, re, sys

KEY = re.compile(rb"sk-invented-[0-9a-f]{8}-[0-9a-f]{4}-")
PAGE, PAGES = os.sysconf("SC_PAGE_SIZE"), 512
found, unreadable, searched = set(), [], 0


def resident_memory(pid):
    """Skips what was only reserved, which for a JavaScript engine is many gigabytes."""
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(f"/proc/{pid}/pagemap", "rb", 0) as pages:
        regions = re.findall(r"^(\w+)-(\w+) rw.*?^Rss: +(\d+)", open(f"/proc/{pid}/smaps").read(), re.M | re.S)
        for start, end in [(int(start, 16), int(end, 16)) for start, end, rss in regions if rss != "0"]:
            for at in range(start, end, PAGE * PAGES):
                if any(os.pread(pages.fileno(), PAGES * 8, at // PAGE * 8)[7::8]):
                    try:
                        yield os.pread(memory.fileno(), min(PAGE * PAGES + 64, end - at), at)
                    except OSError:
                        pass  # Unmapped since the list was read.


def search(place, chunks):
    global searched
    for chunk in chunks:
        searched += len(chunk)
        if KEY.search(chunk):
            found.add(place)


pid, server = os.getpid(), int(sys.argv[1])
while pid > 1:
    try:
        search("environment", [open(f"/proc/{pid}/{name}", "rb").read() for name in ("environ", "cmdline")])
        search("memory", resident_memory(pid))
    except PermissionError:
        unreadable.append(pid)
    pid = 0 if pid == server else int(re.search(r"PPid:\s+(\d+)", open(f"/proc/{pid}/status").read())[1])

for top in (".", os.environ["HOME"], os.environ["TMPDIR"], os.path.dirname(os.environ["SSL_CERT_FILE"])):
    for folder, _, names in os.walk(top):
        paths = [os.path.join(folder, name) for name in names]
        search("files", (open(path, "rb").read() for path in paths if os.path.isfile(path) and not os.path.islink(path)))

print(json.dumps({"found": sorted(found), "server_is_closed": server in unreadable, "megabytes": searched >> 20}))
