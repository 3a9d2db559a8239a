description: Node.js, git and Python, and little else
base_image: node:trixie-slim
user: dev
packages: [ca-certificates, curl, git, less, openssh-client, ripgrep]
