package: "@anthropic-ai/claude-code@latest"
binary: claude
api_key_vars: [ANTHROPIC_API_KEY]
