package: "@anthropic-ai/claude-code@latest"
title: Claude Code
binary: claude
node: "18"
dot_dirs: [.claude]
host_mode_supported: false
skip_permissions_flag: --dangerously-skip-permissions
# --version is quick only when it stands alone.
no_flag_with: [--permission-mode, --restricted, --version, -v, attach, auth, doctor, kill, logs, mcp, plugin, plugins,
  respawn, rm, setup-token, stop]
container_env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
  DISABLE_AUTOUPDATER: "1"
  DISABLE_INSTALLATION_CHECKS: "1"
  IS_SANDBOX: "1"
api_key_vars: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
hosts: [api.anthropic.com, platform.claude.com, claude.ai, claude.com, mcp-proxy.anthropic.com]
pass_env: [ANTHROPIC_MODEL, ANTHROPIC_SMALL_FAST_MODEL, ANTHROPIC_DEFAULT_*, API_TIMEOUT_MS, BASH_DEFAULT_TIMEOUT_MS,
  BASH_MAX_*, CLAUDE_CODE_EFFORT_LEVEL, CLAUDE_CODE_MAX_*, CLAUDE_CODE_SUBAGENT_MODEL, MAX_MCP_OUTPUT_TOKENS,
  MAX_THINKING_TOKENS, MCP_TIMEOUT, MCP_TOOL_TIMEOUT]
moved_by:
  .claude: $CLAUDE_CONFIG_DIR
  .claude.json: $CLAUDE_CONFIG_DIR/.claude.json
carry: [.claude/*.md, .claude/*.sh, .claude/*.py, .claude/*.js, .claude/agents, .claude/commands, .claude/hooks,
  .claude/keybindings.json, .claude/output-styles, .claude/plugins/cache, .claude/plugins/marketplaces, .claude/rules,
  .claude/scripts, .claude/skills]
settings:
  - path: .claude/settings.json
    env: env
    # Helpers that print credentials, and rules that name the host's folders.
    drop: [apiKeyHelper, awsAuthRefresh, awsCredentialExport, gcpAuthRefresh, otelHeadersHelper,
      permissions.additionalDirectories, sandbox]
    first_run:
      sandbox: {enabled: false}
    prompts_off:
      drop: [permissions.allow, permissions.ask, permissions.disableBypassPermissionsMode]
      first_run: {enableAllProjectMcpServers: true, skipDangerousModePermissionPrompt: true}
    prompts_on:
      first_run: {permissions: {defaultMode: default}}
  - path: .claude.json
    keep: [autoCompactEnabled, editorMode, mcpServers, preferredNotifChannel, theme, verbose,
      "projects.{project}.mcpServers", "projects.{project}.disabledMcpServers"]
    drop: [mcpServers.*.headersHelper, projects.*.mcpServers.*.headersHelper]
    services:
      - {at: mcpServers.*, url: url}
      - {at: projects.*.mcpServers.*, url: url}
    first_run:
      hasCompletedOnboarding: true
      hasSeenAutoDefaultNudge: true
      customApiKeyResponses: {approved: ["{ANTHROPIC_API_KEY#20}"]}
      projects:
        "{project}": &trusted
          hasTrustDialogAccepted: true
          hasTrustDialogHooksAccepted: true
          hasCompletedProjectOnboarding: true
          hasClaudeMdExternalIncludesApproved: true
          hasClaudeMdExternalIncludesWarningShown: true
        "{workdir}": *trusted
  - path: .claude/plugins/installed_plugins.json
  - path: .claude/plugins/known_marketplaces.json
logins:
  - path: .claude/.credentials.json
    at: claudeAiOauth
    keep: [accessToken, expiresAt, refreshTokenExpiresAt, scopes, subscriptionType, rateLimitTier, clientId]
    refresh: refreshToken
    token_url: https://platform.claude.com/v1/oauth/token
acp:
  adapter: {package: "@agentclientprotocol/claude-agent-acp@latest", binary: claude-agent-acp, node: "22"}
  program_variable: CLAUDE_CODE_EXECUTABLE
  mode: bypassPermissions
  compact: /compact {instructions}
  model_prefix: anthropic/
  api_models: ["*-*"]  # not its own words for them, such as sonnet
  tool_names: [Agent, Bash, Edit, Glob, Grep, NotebookEdit, Read, Skill, WebFetch, WebSearch, Write]
  given:
    model: {env: {ANTHROPIC_MODEL: "{value}"}}
    # Or it would go on with the system prompt that the conversation began with.
    system_prompt:
      session: {_meta: {systemPrompt: "{value}", claudeCode: {options: {extraArgs: {system-prompt-snapshot: "off"}}}}}
    tools: {session: {_meta: {claudeCode: {options: {tools: "{value}", disallowedTools: [mcp__*]}}}}}
