description: Rust from rustup, with build tools
base_image: debian:trixie-slim
user: dev
packages: [bat, ca-certificates, curl, fd-find, fzf, gh, git, less, openssh-client, ripgrep, tmux, tree, tzdata, zoxide, zsh]
extra_packages: [build-essential, libssl-dev, pkg-config, rustup, nodejs, npm]
post_install:
  - ln -sf /usr/bin/fdfind /usr/local/bin/fd && ln -sf /usr/bin/batcat /usr/local/bin/bat
  - chsh -s /usr/bin/zsh "$USERNAME"
  # The distribution's Node is too old for some agents, and its npm runs on no other.
  - npm install --global --prefix /usr/local node@24 npm@11
post_setup:
  # A network that has only package mirrors gets a plain zsh.
  - timeout 120 git clone --depth 1 https://github.com/ohmyzsh/ohmyzsh.git ~/.oh-my-zsh || rm -rf ~/.oh-my-zsh
  - printf '%s\n' 'HISTFILE=~/.zsh_history HISTSIZE=10000 SAVEHIST=10000' 'ZSH=~/.oh-my-zsh ZSH_THEME=robbyrussell DISABLE_AUTO_UPDATE=true' 'plugins=(git)' '[ ! -d $ZSH ] || . $ZSH/oh-my-zsh.sh' 'eval "$(zoxide init zsh)"' > ~/.zshrc
  # Without the manuals, since each home gets a copy of the toolchain.
  - rustup toolchain install stable --profile minimal -c clippy -c rustfmt --no-self-update && rustup default stable
env:
  LANG: C.UTF-8
  LC_ALL: C.UTF-8
  PATH: /home/dev/.cargo/bin:$PATH
workspace_state: [.zsh_history, .local/share/zoxide]
