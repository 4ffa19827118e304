import type { Area } from "./area.ts";

export const INTEGRATE = {
  title: "statebox: hooks and MCP",
  codes: {
    settings_not_editable: {
      cause: "An agent's settings file has a form to which statebox can't add its entries without changing yours.",
      remedy: "Change what the message names, and run `statebox integrate` again.",
    },
    integration_inactive: {
      cause: "The settings were written, but the agent will not act on them, or will not find `statebox`.",
      remedy: "Change what the message names. Until then, the agent's commands may reach the real database.",
    },
    promote_not_allowed: {
      cause: "An agent asked `statebox mcp` for a real promote, and it was started without `--allow-promote`.",
      remedy: "Run `statebox promote ID` yourself.",
    },
  },
} satisfies Area;
