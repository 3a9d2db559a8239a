package: "@github/copilot@latest"
title: Copilot
binary: copilot
dot_dirs: [.copilot]
host_mode_warning: a login in the system's keychain does not carry over
skip_permissions_flag: --yolo
no_flag_with: [--allow-all, app, completion, config, help, instruction, login, lsp, mcp, memories, plugin, sandbox,
  sessions, skill, update, version]
container_env:
  COPILOT_AUTO_UPDATE: "false"
# Not GH_TOKEN or GITHUB_TOKEN, which it also reads: those are seldom meant for it, and can change repositories.
api_key_vars: [COPILOT_GITHUB_TOKEN, COPILOT_PROVIDER_API_KEY, COPILOT_PROVIDER_BEARER_TOKEN]
hosts: [github.com, api.github.com, "*.githubcopilot.com"]
pass_env: [COPILOT_MODEL, COPILOT_OFFLINE, COPILOT_PROVIDER_AZURE_API_VERSION, COPILOT_PROVIDER_MAX_*,
  COPILOT_PROVIDER_MODEL_ID, COPILOT_PROVIDER_TRANSPORT, COPILOT_PROVIDER_TYPE, COPILOT_PROVIDER_WIRE_*]
moved_by: {.copilot: $COPILOT_HOME}
carry: [.agents/skills, .copilot/*.md, .copilot/agents, .copilot/hooks, .copilot/instructions, .copilot/skills]
settings:
  - path: .copilot/settings.json
    drop: [sandbox]
  - path: .copilot/config.json
    keep: [model, theme]
    first_run: {trustedFolders: ["{projects}"]}
  - path: .copilot/mcp-config.json
    services: [{at: mcpServers.*, url: url}]
