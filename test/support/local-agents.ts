// The real Claude Code and Codex, installed and signed in for an app's user, with the loopback model.
import { dirname, join } from "node:path";
import { statebox } from "./programs.ts";
import { scratch, writeFiles } from "./scratch.ts";
import { installTools } from "./tools.ts";

/** A PATH that has both agents, Node and statebox before `rest`. */
export function pathWithAgents(rest) {
  const agents = join(installTools("test/agents"), "node_modules", ".bin");
  return [agents, dirname(Bun.which("node")), dirname(statebox), rest].join(":");
}

/** The user's own settings name the model API and the key, so statebox is told of neither. */
export function signIn(app, api, claudeSettings = {}) {
  app.env.PATH = pathWithAgents(app.env.PATH);
  app.env.TMPDIR = scratch();
  const env = { ANTHROPIC_BASE_URL: api.url, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", ...claudeSettings.env };
  writeFiles(app.env.HOME, {
    ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n",
    ".claude/settings.json": JSON.stringify({ apiKeyHelper: `echo ${api.key}`, ...claudeSettings, env }),
    // Test projects are in /tmp, which Codex would let every command write to.
    ".codex/config.toml": `model_provider = "own"
analytics.enabled = false
features.plugins = false
sandbox_workspace_write = { exclude_slash_tmp = true }
shell_environment_policy.set.DATABASE_URL = ${JSON.stringify(app.db)}
[model_providers.own]
name = "Own"
base_url = "${api.url}/v1"
experimental_bearer_token = "${api.key}"
`,
  });
  return app;
}
