/**
 * Bun starts helper threads on demand, and aborts if a run has just used up the pids. With these
 * settings it does their work on the main thread. The Dockerfile sets them for the server too.
 */
export const NO_HELPER_THREADS = {
  BUN_JSC_useConcurrentGC: "0",
  BUN_JSC_useConcurrentJIT: "0",
  BUN_JSC_numberOfGCMarkers: "1",
  BUN_JSC_useWarmUpMarkedBlocks: "0",
  BUN_JSC_useBackgroundPrefaultForLargeBuffers: "0",
};
