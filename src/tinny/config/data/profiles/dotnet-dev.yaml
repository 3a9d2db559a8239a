description: .NET SDK 10
base_image: ubuntu:26.04
user: dev
packages: [bat, ca-certificates, curl, fd-find, fzf, gh, git, less, openssh-client, ripgrep, tmux, tree, tzdata, zoxide, zsh]
extra_packages: [dotnet-sdk-10.0, nodejs, npm]
post_install:
  - ln -sf /usr/bin/fdfind /usr/local/bin/fd && ln -sf /usr/bin/batcat /usr/local/bin/bat
  - chsh -s /usr/bin/zsh "$USERNAME"
  # The distribution's Node is too old for some agents, and its npm runs on no other.
  - npm install --global --prefix /usr/local node@24 npm@11
post_setup:
  # A network that has only package mirrors gets a plain zsh.
  - timeout 120 git clone --depth 1 https://github.com/ohmyzsh/ohmyzsh.git ~/.oh-my-zsh || rm -rf ~/.oh-my-zsh
  - printf '%s\n' 'HISTFILE=~/.zsh_history HISTSIZE=10000 SAVEHIST=10000' 'ZSH=~/.oh-my-zsh ZSH_THEME=robbyrussell DISABLE_AUTO_UPDATE=true' 'plugins=(git)' '[ ! -d $ZSH ] || . $ZSH/oh-my-zsh.sh' 'eval "$(zoxide init zsh)"' > ~/.zshrc
env:
  LANG: C.UTF-8
  LC_ALL: C.UTF-8
  DOTNET_CLI_TELEMETRY_OPTOUT: "1"
  DOTNET_NOLOGO: "1"
workspace_state: [.zsh_history, .local/share/zoxide]
