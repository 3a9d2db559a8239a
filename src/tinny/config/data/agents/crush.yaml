package: "@charmland/crush@latest"
title: Crush
binary: crush
dot_dirs: [.config/crush, .local/share/crush]
# The package downloads the program from its releases.
install_hosts: [github.com, objects.githubusercontent.com, release-assets.githubusercontent.com]
skip_permissions_flag: --yolo
# Only the bare command has the flag. `run` never asks.
no_flag_with: [-y, completion, dirs, help, login, logout, logs, models, projects, run, server, session, stats,
  update-providers]
container_env:
  CRUSH_DISABLE_METRICS: "1"
api_key_vars: [ANTHROPIC_API_KEY, CEREBRAS_API_KEY, DEEPSEEK_API_KEY, GEMINI_API_KEY, GROQ_API_KEY, HYPER_API_KEY,
  MINIMAX_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY, XAI_API_KEY, ZAI_API_KEY]
hosts: [catwalk.charm.land, catwalk.charm.sh, hyper.charm.land]
quiet_hosts: [api.github.com]  # its check for updates
pass_env: [CRUSH_DISABLE_*]
moved_by:
  .config/crush: $CRUSH_GLOBAL_CONFIG
  .local/share/crush: $CRUSH_GLOBAL_DATA
  .config: $XDG_CONFIG_HOME
  .local/share: $XDG_DATA_HOME
carry: [.config/agents/skills, .config/crush/*.md, .config/crush/commands, .config/crush/skills]
settings:
  - path: .config/crush/crush.json
    drop: &dropped [providers.*.oauth]
    services: &services
      - {at: providers.*, url: base_url, model: true}
      - {at: mcp.*, url: url}
  - {path: .local/share/crush/crush.json, drop: *dropped, services: *services}
