package: agy  # it has no npm package
title: Antigravity
binary: agy
dot_dirs: [.gemini]
host_mode_warning: a login in the system's keychain does not carry over
install:
  method: native
  install_command: curl -fsSL https://antigravity.google/cli/install.sh -o /tmp/agy-install.sh && bash /tmp/agy-install.sh
  installed_path: .local/bin/agy
  persist_dirs: [.local/bin]
  bin_dir: .local/bin
skip_permissions_flag: --dangerously-skip-permissions
no_flag_with: [acp, help, update]
api_key_vars: [GEMINI_API_KEY]
hosts: [accounts.google.com, aicode.googleapis.com, antigravity.google, cloudcode-pa.googleapis.com,
  daily-cloudcode-pa.googleapis.com, oauth2.googleapis.com, www.googleapis.com]
carry: [.gemini/*.md]
settings:
  - path: .gemini/antigravity-cli/settings.json
