// Clients that ask for a stream and then read none of it. They are plain sockets of a process of
// their own, since Bun's sockets read ahead.
import { cleanEnv } from "./programs.ts";

const PROGRAM = `import os, socket, sys
port, count, path = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
request = f"GET {path} HTTP/1.1\\r\\nHost: localhost\\r\\nAuthorization: Bearer {os.environ['TOKEN']}\\r\\n\\r\\n".encode()
readers = [socket.create_connection(("127.0.0.1", port)) for _ in range(count)]
for reader in readers: reader.sendall(request)
print("asked", flush=True)
for reader in readers: assert reader.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL) == b"HTTP/1.1 200"
print("answered", flush=True)
sys.stdin.read()`;

/** Resolves once all have asked. `answered` resolves once each has the start of a 200 waiting for it. */
export async function openIdleReaders({ url, token }, path, count) {
  const child = Bun.spawn(["python3", "-c", PROGRAM, new URL(url).port, String(count), path], {
    env: cleanEnv({ TOKEN: token }),
    stdio: ["pipe", "pipe", "inherit"],
  });
  const reader = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  let said = "";
  const until = async (word) => {
    while (!said.includes(word)) {
      const { done, value } = await reader.read();
      if (done) throw new Error(`The idle readers ended before they had ${word}`);
      said += value;
    }
  };
  await until("asked");
  return {
    answered: until("answered"),
    async [Symbol.asyncDispose]() {
      await child.stdin.end();
      await child.exited;
    },
  };
}
