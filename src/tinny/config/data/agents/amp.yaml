package: "@ampcode/cli@latest"
title: Amp
binary: amp
dot_dirs: [.config/amp, .local/share/amp]
api_key_vars: [AMP_API_KEY]
hosts: [ampcode.com, "*.ampcode.com"]
pass_env: [AMP_LOG_LEVEL]
moved_by:
  .config/amp/settings.json: $AMP_SETTINGS_FILE
  .config: $XDG_CONFIG_HOME
  .local/share: $XDG_DATA_HOME
carry: [.agents/skills, .claude/skills, .config/AGENTS.md, .config/agents/skills, .config/amp/*.md, .config/amp/plugins,
  .config/amp/skills]
settings:
  - path: .config/amp/settings.json
    services: [{at: "*.*", url: url}]  # under amp.mcpServers, a key with a dot in it
    first_run: {amp.updates.mode: disabled}
    # It has no flag for this, and asks only where the user's rules tell it to.
    prompts_off: {first_run: {amp.dangerouslyAllowAll: true}}
    prompts_on: {first_run: {amp.dangerouslyAllowAll: false}}
