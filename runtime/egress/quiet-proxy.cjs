// Preloaded into a run's Node processes, of any version. It hides one warning: that Node's support
// for HTTP_PROXY is experimental.
for (const print of process.listeners("warning")) {
  process.removeListener("warning", print);
  process.on("warning", (warning) => (Object(warning).code === "UNDICI-EHPA" ? undefined : print(warning)));
}
