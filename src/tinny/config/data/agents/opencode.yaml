package: opencode-ai@latest
title: OpenCode
binary: opencode
dot_dirs: [.config/opencode, .local/share/opencode]
skip_permissions_flag: --auto=true  # a bare --auto would take `run` for its value
no_flag_with: [--auto, --no-auto, acp, agent, attach, auth, completion, db, debug, export, github, import, mcp, models,
  plug, plugin, pr, providers, serve, session, stats, uninstall, upgrade, web]
container_env:
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
api_key_vars: [AI_GATEWAY_API_KEY, ANTHROPIC_API_KEY, CEREBRAS_API_KEY, DEEPSEEK_API_KEY, FIREWORKS_API_KEY,
  GEMINI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY, GROQ_API_KEY, KIMI_API_KEY, MINIMAX_API_KEY, MISTRAL_API_KEY,
  MOONSHOT_API_KEY, NVIDIA_API_KEY, OPENAI_API_KEY, OPENCODE_API_KEY, OPENROUTER_API_KEY, TOGETHER_API_KEY, XAI_API_KEY]
hosts: [opencode.ai, models.opencode.ai, models.dev, auth.openai.com, chatgpt.com]
pass_env: [OPENCODE_DISABLE_*, OPENCODE_EXPERIMENTAL*]
moved_by:
  .config/opencode/opencode.jsonc: $OPENCODE_CONFIG
  .config: $XDG_CONFIG_HOME
  .local/share: $XDG_DATA_HOME
  .local/state: $XDG_STATE_HOME
carry: [.agents/skills, .claude/CLAUDE.md, .claude/skills, .config/opencode/*.md, .config/opencode/agent,
  .config/opencode/agents, .config/opencode/command, .config/opencode/commands,
  .config/opencode/plugin, .config/opencode/plugins, .config/opencode/skill, .config/opencode/skills,
  .config/opencode/themes, .config/opencode/tool, .config/opencode/tools]
settings:
  - path: .config/opencode/config.json
    services: &services
      - {at: provider.*, url: options.baseURL, model: true}
      - {at: mcp.*, url: url}
  - {path: .config/opencode/opencode.json, services: *services}
  - {path: .config/opencode/opencode.jsonc, services: *services}
  - path: .config/opencode/package.json
  - path: .config/opencode/tui.json
  - path: .local/state/opencode/model.json
  - path: .local/share/opencode/auth.json
    keep: ["*.type", "*.key"]
    services:
      - {at: "*", model: true, only: {type: api}}
# Not the logins of type wellknown, each of which names a URL to load settings and plugins from.
logins:
  - path: .local/share/opencode/auth.json
    at: openai
    only: {type: oauth}
    keep: [access, expires, accountId]
    refresh: refresh
    token_url: https://auth.openai.com/oauth/token
  - {path: .local/share/opencode/auth.json, at: "*", only: {type: api}, keep: [key]}
acp:
  arguments: [acp]
  compact: /compact
  api_models: ["*/*"]
  given:
    system_prompt: {env: {OPENCODE_CONFIG_CONTENT: {agent: {build: {prompt: "{value}"}}}}}
