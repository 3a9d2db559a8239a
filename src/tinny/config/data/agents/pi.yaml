# The keys of all of Pi's providers are in base/data/providers.json.
package: "@earendil-works/pi-coding-agent@latest"
title: Pi
binary: pi
node: "22.19"
dot_dirs: [.pi]
api_key_vars: [ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY]
container_env:
  PI_OFFLINE: "1"  # no checks for updates and no downloads at the start; models are not affected
pass_env:
  - PI_CACHE_RETENTION
  - PI_CLEAR_ON_SHRINK
  - PI_CLIPBOARD_OSC52
  - PI_CODEMODE_MAX_WORKERS
  - PI_HARDWARE_CURSOR
  - PI_HYPERLINKS
  - PI_IMAGE_PROTOCOL
  - PI_PACKAGE_DIR
  - PI_PROGRAM_STATUS
  - PI_TRUE_COLOR
  - PI_TUI_ESC_TIMEOUT
adapter: pi
