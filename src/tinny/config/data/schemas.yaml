# JSON Schemas of what each `apply` takes, for `tinny agent-guide`. The parsers have the last word.
apply:
  type: object
  additionalProperties: false
  required: [projects]
  properties:
    profile: {type: string, default: host, description: "A name from `container-profile list`"}
    projects: {type: array, items: &text {type: string}, description: "Absolute paths of folders, each with a different last part"}
    stopAfterLastSession: {type: string, pattern: "^[0-9]+[smh]$", default: 30s, description: How long an idle box stays up}
    tools:
      type: array
      description: "Agents, by their package in `detect-host`, and other npm packages"
      items: {type: object, additionalProperties: false, required: [name, package], properties: {name: *text, package: *text}}
    agent:
      type: object
      additionalProperties: false
      properties:
        skipPermissions: {type: boolean, default: true, description: Start agents with their prompts off}
        profiles: {type: array, items: *text, description: "Names from `agent-profile list`"}
    host:
      type: object
      additionalProperties: false
      properties:
        sshAgent: {type: boolean, default: false, description: "Let the box use the user's SSH agent"}
        githubCLI: {type: boolean, default: false, description: "Let the box use the user's gh login"}
        env:
          type: object
          additionalProperties: *text
          description: "Variables. A value of exactly ${NAME} is taken from the host, and a known API key then stays outside the box"
        mounts:
          type: array
          description: More folders of the host
          items:
            type: object
            additionalProperties: false
            required: [host, container, readonly]
            properties:
              host: {type: string, description: Begins with / or ~/}
              container: {type: string, description: An absolute path in the box}
              readonly: {type: boolean}
    sshd: {type: boolean, default: false, description: Serve SSH from the box}
    attach: {type: string, enum: [shell, tmux, herdr], default: shell, description: "What `open` attaches"}
    allow: {type: array, items: *text, description: "More hosts to reach, each HOST[:PORT]"}
    network: {type: string, enum: [allowlist, open, none], description: "As --network"}
    secret: {type: array, items: *text, description: "Each NAME=HOST[:PORT]; the gate adds the host's variable NAME to requests there"}
    publish: {type: array, items: {type: [string, integer]}, description: "Each [HOST_PORT:]PORT"}
    backend: {type: string, description: What makes the box}
    runtime: {type: string, description: "The container engine's runtime, such as runsc for gVisor"}
    cpus: {type: number, description: A limit on processors}
    memory: &memory {type: string, description: "A limit such as 4g"}
    unprotected: {type: array, items: *text, description: Absolute paths that the box may write though no checkpoint holds them}
    noCheckpoint: {type: boolean, description: "Take no checkpoint, so that nothing can be undone"}
    gitWrite: {type: boolean, description: "Whether the box can commit"}
    tmux: {type: object, description: "Kept from pi-tin's files, and not acted on"}
    version: &version {type: integer, enum: [1]}
  examples:
    - projects: [/home/me/app]
      allow: [docs.python.org]
      host: {env: {ANTHROPIC_API_KEY: "${ANTHROPIC_API_KEY}"}}

container-profile apply:
  type: object
  additionalProperties: false
  required: [description, base_image, user]
  properties:
    description: *text
    base_image: {type: string, description: An OCI image}
    package_manager: {type: string, enum: [apt, apk, dnf], description: "Needed if the image's name does not tell"}
    user: {type: string, pattern: "^[a-z_][a-z0-9_-]*$", description: "The user's name in the box"}
    packages: {type: array, items: *text, description: System packages}
    extra_packages: {type: array, items: *text, description: More system packages}
    global_tools: {type: array, items: *text, description: npm packages}
    post_install: {type: array, items: *text, description: Shell commands that root runs in the build}
    post_setup: {type: array, items: *text, description: Shell commands that the user runs after them}
    env: &variables {type: object, additionalProperties: *text, description: Variables in the box}
    workspace_state: {type: array, items: *text, description: Paths from the home folder that outlast a box}
    cpus: {type: integer, description: A limit on processors}
    memory: *memory
    version: *version
  examples:
    - {description: Go, base_image: "debian:trixie-slim", user: dev, packages: [git, golang]}

agent apply:
  type: object
  description: "`agent show` prints a built-in as a template, with tinny's other fields"
  required: [package, binary]
  properties:
    package: {type: string, description: "Its npm package, which also identifies it in a workspace's tools"}
    binary: {type: string, description: "The program's name"}
    dot_dirs: {type: array, items: *text, description: "Its config folders, from the home folder"}
    skip_permissions_flag: {type: string, description: What turns its prompts off}
    container_env: *variables
    api_key_vars: {type: array, items: *text, description: Variables from which it reads a key}
    key_hosts: {type: object, additionalProperties: {type: array, items: *text}, description: "By variable, the hosts of a key that tinny does not know"}
    hosts: {type: array, items: *text, description: Other hosts that it needs}
    acp: {type: object, description: "How it speaks ACP, for `dock` and `acp`; see `agent show claude`"}
    host_mode_supported: {type: boolean, default: true, description: "Whether `agent-profile add --host` is allowed"}
    host_mode_warning: *text
    isolated_seed_files:
      type: array
      description: Files for a new agent profile
      items: {type: object, required: [path, content], properties: {path: *text, content: *text}}
    install:
      type: object
      description: A native install needs each field but the musl ones
      required: [method]
      properties:
        method: {type: string, enum: [npm, native]}
        install_command: {type: string, description: One line of shell}
        installed_path: {type: string, description: "The program, from the home folder"}
        persist_dirs: {type: array, items: *text, description: The folders that the install fills}
        bin_dir: {type: string, description: The one of them that goes on PATH}
        musl_packages: {type: array, items: *text}
        musl_env: *variables
  examples:
    - {package: some-agent@latest, binary: some-agent, dot_dirs: [.some-agent], skip_permissions_flag: --yolo}
