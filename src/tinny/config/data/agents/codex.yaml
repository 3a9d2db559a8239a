package: "@openai/codex@latest"
title: Codex
binary: codex
node: "16"
dot_dirs: [.codex]
skip_permissions_flag: --dangerously-bypass-approvals-and-sandbox
no_flag_with: [--yolo, --ask-for-approval, -a, --sandbox, -s, --approve-for-me, --full-auto]
api_key_vars: [OPENAI_API_KEY, CODEX_API_KEY]
hosts: [api.openai.com, auth.openai.com, chatgpt.com]
quiet_hosts: [raw.githubusercontent.com]  # for a tip of the day, which no setting turns off
moved_by: {.codex: $CODEX_HOME}
carry: [.agents/skills, .codex/*.md, .codex/agents, .codex/hooks, .codex/plugins/cache, .codex/prompts, .codex/skills]
settings:
  - path: .codex/config.toml
    drop: &dropped [projects, otel, log_dir, sqlite_home, model_providers.*.auth, sandbox_workspace_write]
    base_urls: {openai_base_url: OPENAI_BASE_URL}
    services: &services
      - at: model_providers.*
        url: base_url
        model: true
        chosen_by: model_provider
        variables: [env_key, env_http_headers.*]
        switches: {requires_openai_auth: OPENAI_API_KEY}
      - at: mcp_servers.*
        url: url
        variables: [bearer_token_env_var, env_http_headers.*]
        inherits: env_vars
    # With plugins on, every start fetches a list of them from GitHub.
    unless: {plugins: {features: {plugins: false}}}
    first_run:
      openai_base_url: "{OPENAI_BASE_URL}"
      check_for_update_on_startup: false
      cli_auth_credentials_store: file
      mcp_oauth_credentials_store: file
      analytics: {enabled: false}
      # Boxes share this home, so a second one would run its commands in the first one's server.
      features: {daemon_auto_start: false}
      projects:
        "{project}": {trust_level: trusted}
        "{workdir}": {trust_level: trusted}
    prompts_off:
      # Its own sandbox cannot start in a box, and it would warn of that.
      first_run: {sandbox_mode: danger-full-access, notice: {hide_full_access_warning: true}}
    prompts_on:
      first_run: {approval_policy: on-request, sandbox_mode: workspace-write}
  - {path: .codex/*.config.toml, drop: *dropped, services: *services}
  - path: .codex/hooks.json
  - path: .codex/auth.json
    keep: [OPENAI_API_KEY]
    env: ""
    first_run: {OPENAI_API_KEY: "{OPENAI_API_KEY}"}
logins:
  - path: .codex/auth.json
    keep: [auth_mode, last_refresh, tokens.id_token, tokens.access_token, tokens.account_id]
    refresh: tokens.refresh_token
    token_url: https://auth.openai.com/oauth/token
  - {path: .codex/auth.json, keep: [OPENAI_API_KEY]}
conversations: [.codex/sessions]
acp:
  adapter: {package: "@agentclientprotocol/codex-acp@latest", binary: codex-acp, node: "20"}
  program_variable: CODEX_PATH
  mode: agent-full-access
  compact: /compact
  model_prefix: openai/
  api_models: ["*"]
  # It ends a failed turn as it does any other, with the error for its answer.
  failed_when: {_meta: {codex: {threadStatus: {type: systemError}}}}
  given:
    model: {env: {CODEX_CONFIG: {model: "{value}"}}}
    system_prompt: {env: {CODEX_CONFIG: {instructions: "{value}"}}}
