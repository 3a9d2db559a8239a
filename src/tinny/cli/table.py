"""Every command. This table drives parsing, help, the agent guide and completion."""

from tinny.cli.grammar import Command, Option

JSON = Option("json", "Print JSON, as when piped")
GUIDE = Option("json", "Print the agent guide as JSON")
FORCE = Option("force", "Do not ask for confirmation", short="f")
DRY_RUN = Option("dry-run", "Show what would change, and change nothing")
IN_DRAFT = Option("draft", "For the runs in this draft", "NAME")
CONFIG = Option("config", "Read this file in place of .agent-sandbox.toml", "PATH")

WORKSPACE = Option("workspace", "Use the shared box of a named workspace", "NAME", "w")

BOX_OPTIONS = (
    WORKSPACE,
    Option("allow", "Let the box reach a host; localhost:PORT is a service on this machine", "HOST[:PORT]", None, True),
    Option("network", "allowlist (the default), open (any public host) or none", "MODE"),
    Option("env", "Set a variable in the box; without a value it gets the host's", "NAME[=VALUE]", None, True),
    Option("secret", "Have the gate add a variable's value to requests to one host", "NAME=HOST[:PORT]", None, True),
    Option("mount", "Show a host file or folder, read-only unless :rw", "SRC[:DST][:ro|rw]", None, True),
    Option("publish", "Make a port of the box answer on the host's loopback", "[HOST_PORT:]PORT", None, True),
    Option("draft", "Work in a private copy of the project, which lasts until it is landed or dropped", "NAME"),
    Option("backend", "What makes the box: bubblewrap, docker, podman, apple, vm or kubernetes", "NAME"),
    Option("runtime", "The container engine's runtime, such as runsc for gVisor", "NAME"),
    Option("container-profile", "Use an image in place of this machine's tools", "NAME"),
    Option("build", "Build the container profile's image again first"),
    Option("profile", "Use a separate home and login for the box", "NAME"),
    CONFIG,
    Option("cpus", "Limit the box to this many processors", "N"),
    Option("memory", "Limit the box's memory, such as 4g", "SIZE"),
    Option("max-cost", "Stop once models have cost this many dollars", "USD"),
    Option("max-tokens", "Stop after this many tokens, such as 2m; cache reads do not count", "N"),
    Option("max-time", "Stop after this long, such as 90m or 2h", "TIME"),
    Option("unmetered", "Do not look for model requests in what goes to this host", "HOST[:PORT]", None, True),
    Option("no-checkpoint", "Take no checkpoint, so that the run cannot be undone"),
    Option("unprotected", "Let the box write a path that is too large for a checkpoint", "PATH", None, True),
)

# `tinny NAME` for any agent that is not also a command.
AGENT = Command("AGENT", "Run an agent in a box, prompts off", "run:agent", ("[ARGUMENT...]",), BOX_OPTIONS, True)
ATTACH_MODES = ("shell", "tmux", "herdr")
# Bare `tinny`.
HERE = Command(
    "",
    "Open the workspace that holds this folder",
    "here:open_here",
    ("[shell|tmux|herdr]",),
    (Option("build", "Rebuild its image first"),),
    headless="`tinny list` and `tinny run -w NAME -- COMMAND`; see `tinny agent-guide`",
)

_AS_JSON = Option("json", "Print JSON")
_TEAM = Option("team", "For this whole team, in place of NAME", "TEAM")
_MESSAGES = Option("max-messages", "How many messages the team may send after each prompt of yours (default 100)", "N")
_RESIDENT = (
    Option("model", "A model from `tinny dock models`", "PROVIDER/ID"),
    Option("thinking", "off, minimal, low, medium, high, xhigh or max", "LEVEL"),
    Option("system-prompt", "Use a copy of this file in place of the agent's own prompt", "FILE"),
    Option("tools", "Give it exactly these tools", "A,B"),
    Option("no-tools", "Give it no tools"),
    Option("x", "Pass a flag to its extensions", "KEY[=VALUE]", None, True),
)


def _dock(word: str, summary: str, arguments: str, *options: Option, function: str = "") -> Command:
    return Command(f"dock {word}", summary, f"dock:{function or word}", (*arguments.split(),), (*options, _AS_JSON))


_DOCK = (
    _dock(
        "spawn",
        "Create a resident in this folder: an agent that stays on, in a box",
        "",
        Option("name", "What it is called; required", "NAME"),
        Option("agent", "pie (the default), pi, claude, codex or opencode", "AGENT"),
        *_RESIDENT,
        Option("team", "Put it in this team, whose members share the caps and can message each other", "TEAM"),
        _MESSAGES,
        Option("session", "Go on from a copy of this session of Pi or pie", "FILE"),
        *(option for option in BOX_OPTIONS if option.name != "build"),
    ),
    _dock(
        "send",
        "Queue a prompt, wake the resident if need be, and print the prompt's id",
        "NAME [TEXT...]",
        Option("wait", "Wait, and print the result; the id goes to stderr"),
        Option("file", "Take the prompt from a file", "PATH"),
        Option("until", "Count it as done only when this command passes in the box", "COMMAND"),
        Option("rounds", "How many tries the agent has to make it pass (default 5)", "N"),
    ),
    _dock("wait", "Wait for a prompt to end, and print its result; or for a team to rest", "[NAME] [ID]", _TEAM),
    _dock("start", "Wake residents that are stopped or have failed", "[NAME...]", _TEAM),
    _dock("stop", "Turn residents off; they keep their memory", "[NAME...]", _TEAM),
    _dock("ls", "List the residents: name, state, model, age, and what they wait for", ""),
    _dock("show", "Print a resident's details", "NAME", Option("prompts", "List its prompts' records instead")),
    _dock(
        "logs",
        "Print a resident's events",
        "NAME",
        Option("tail", "Only the last N", "N"),
        Option("raw", "As lines of JSON"),
        Option("follow", "Keep printing new ones"),
    ),
    _dock(
        "set",
        "Change a resident's caps or, while it is off, its settings",
        "[NAME]",
        *_RESIDENT,
        _TEAM,
        _MESSAGES,
        *(option for option in BOX_OPTIONS if option.name.startswith("max-")),
        function="change",
    ),
    _dock("compact", "Shorten an idle resident's conversation", "NAME [INSTRUCTION...]").replace(forwards=True),
    Command(
        "dock attach",
        "Watch a resident live, and talk to it",
        "dock_attach:attach",
        ("NAME",),
        headless="`tinny dock logs NAME --follow` and `tinny dock send`",
    ),
    _dock("answer", "Answer the question that a resident waits on", "NAME [TEXT...]", Option("deny", "Refuse it")),
    _dock("abort", "End the prompt that a resident is running", "NAME"),
    _dock("rm", "Remove residents; drafts and sessions stay", "[NAME...]", _TEAM, FORCE).replace(destructive=True),
    _dock("models", "List the models that you have a key for", "[FILTER]"),
    _dock("skill", "Print the guide for AI agents that drive residents", ""),
)

COMMANDS = (
    Command("run", "Run any command in a box of its own", "run:run", ("COMMAND...",), BOX_OPTIONS, forwards=True),
    Command(
        "pie",
        "Run tinny's own agent, which takes Pi's arguments and files, in a box",
        "pie:pie",
        ("[ARGUMENT...]",),
        (Option("no-box", "Run it on the host, with no protection"), *BOX_OPTIONS),
        forwards=True,
    ),
    Command(
        "acp",
        "Be an editor's ACP agent command, with the agent in a box",
        "acp:acp",
        ("AGENT",),
        (Option("cwd", "The project, if the editor starts tinny elsewhere", "FOLDER"), *BOX_OPTIONS),
    ),
    Command(
        "explain",
        "Show what a box would get, and why",
        "explain:explain",
        ("[AGENT]",),
        (*BOX_OPTIONS, JSON),
        data=True,
    ),
    Command(
        "doctor",
        "Start a real box, check each promise and say what is missing",
        "doctor:doctor",
        options=(
            *(option for option in BOX_OPTIONS if option.name in ("backend", "runtime", "container-profile")),
            Option("fix", "Install what is missing"),
            JSON,
        ),
        data=True,
    ),
    Command(
        "trust",
        "Approve what the project's .agent-sandbox.toml asks for",
        "trust:trust",
        options=(CONFIG, Option("remove", "Withdraw the approval"), FORCE, JSON),
        data=True,
    ),
    Command(
        "allow",
        "Open the gate to hosts, in running boxes too; with no host, list them",
        "allow:allow",
        ("[HOST...]",),
        (
            Option("global", "For every project"),
            WORKSPACE.replace(help="For a named workspace"),
            Option("remove", "Close the gate to them again"),
            JSON,
        ),
        data=True,
    ),
    Command(
        "ports",
        "Publish a running box's ports on localhost; with no port, list them",
        "ports:ports",
        ("[[HOST_PORT:]PORT...]",),
        (
            Option("remove", "Withdraw them again"),
            Option("login", "Go on with the browser login that waits in a box"),
            Option("no-open", "With --login: do not open a browser"),
            WORKSPACE.replace(help="Of a named workspace"),
            Option("box", "Of this box, by its id or a resident's name", "ID"),
            Option("all", "Of every running box"),
            FORCE,
            JSON,
        ),
        data=True,
    ),
    Command(
        "audit",
        "Show what went through the gate in this project",
        "audit:audit",
        options=(
            WORKSPACE.replace(help="Of a named workspace"),
            Option("blocked", "Only what was refused"),
            Option("tail", "Only the last N entries", "N"),
            JSON,
        ),
        data=True,
    ),
    Command("checkpoints", "List this project's checkpoints", "undo:checkpoints", options=(IN_DRAFT, JSON), data=True),
    Command(
        "undo",
        "Put back what a run changed; by default the last that changed something",
        "undo:undo",
        ("[ID]", "[PATH...]"),
        (IN_DRAFT, DRY_RUN, FORCE, JSON),
        data=True,
        destructive=True,
    ),
    Command(
        "open",
        "Start or join a workspace's box, with a shell in it",
        "run:open_workspace",
        ("NAME",),
        (
            Option("build", "Build its image again and start it afresh, unless it is in use"),
            Option("attach", "shell, tmux or herdr", "MODE"),
        ),
        headless="`tinny run -w NAME -- COMMAND`, `tinny list` or `tinny show NAME`",
    ),
    Command("list", "List the workspaces and running boxes", "shared:list_boxes", options=(JSON,), data=True),
    Command(
        "stop", "Stop a workspace's box", "shared:stop", ("NAME",), (FORCE, DRY_RUN, JSON), data=True, destructive=True
    ),
    Command(
        "delete",
        "Delete a workspace with its home and saved state; its projects stay",
        "shared:delete",
        ("NAME",),
        (FORCE, DRY_RUN, JSON),
        data=True,
        destructive=True,
    ),
    Command(
        "cleanup",
        "Remove what tinny made and no longer needs",
        "shared:cleanup",
        options=(Option("all", "Also all configuration, logins, homes and checkpoints"), FORCE, DRY_RUN, JSON),
        data=True,
        destructive=True,
    ),
    Command("show", "Print a workspace's definition", "workspace_files:show", ("NAME",), (JSON,), only_json=True),
    Command(
        "apply",
        "Create or replace a workspace from JSON on stdin",
        "workspace_files:apply",
        ("NAME",),
        (DRY_RUN, JSON),
        only_json=True,
    ),
    Command(
        "diff",
        "Show what the last run changed, the run after checkpoint ID, or a draft",
        "diff:diff",
        ("[ID|DRAFT]", "[PATH...]"),
        (IN_DRAFT, Option("stat", "Only name the files, with counts of lines"), Option("json", "Print JSON")),
    ),
    Command(
        "drafts",
        "List this project's drafts, with their changes and conflicts",
        "drafts:drafts",
        (),
        (JSON,),
        data=True,
    ),
    Command(
        "land",
        "Merge a draft into the checkout, all of it or nothing",
        "drafts:land",
        ("NAME",),
        (Option("branch", "Make the git branch draft/NAME of it instead"), DRY_RUN, FORCE, JSON),
        data=True,
    ),
    Command(
        "review",
        "Write a page about what residents and drafts did, and open it",
        "review:review",
        ("[NAME...]",),
        (
            Option("output", "Write the page to this file, outside the project", "PATH", "o"),
            Option("no-open", "Do not open it in a browser"),
            Option("json", "Print what the page says as JSON, and do not open it"),
        ),
    ),
    Command("drop", "Remove a draft", "drafts:drop", ("NAME",), (FORCE, JSON), data=True, destructive=True),
    *_DOCK,
    Command(
        "agent-profile add",
        "Create an agent profile: one login and its settings, for any number of workspaces",
        "agent_profiles:add",
        ("NAME",),
        (Option("agent", "The agent that it is for", "AGENT"), Option("host", "Use your own settings and login"), JSON),
        data=True,
    ),
    Command("agent-profile list", "List the agent profiles", "agent_profiles:list_all", (), (JSON,), data=True),
    Command("agent-profile show", "Print an agent profile", "agent_profiles:show", ("NAME",), (JSON,), only_json=True),
    Command(
        "agent-profile delete",
        "Delete an agent profile, with the login and conversations in it",
        "agent_profiles:delete",
        ("NAME",),
        (FORCE, DRY_RUN, JSON),
        data=True,
        destructive=True,
    ),
    Command(
        "agent-profile discover",
        "Offer a profile for each agent that you use on this machine",
        "agent_profiles:discover",
        headless="`tinny agent-profile add NAME --agent AGENT`",
    ),
    Command(
        "agent-profile finder",
        "Open an agent profile's folder in the file manager",
        "agent_profiles:finder",
        ("[NAME]",),
        headless="`tinny agent-profile show NAME --json`",
    ),
    Command("agent list", "List the agents, built-in and custom", "agents:list_all", (), (JSON,), data=True),
    Command("agent show", "Print an agent's definition", "agents:show", ("NAME",), (JSON,), only_json=True),
    Command(
        "agent apply",
        "Create or replace a custom agent from JSON on stdin",
        "agents:apply",
        ("NAME",),
        (DRY_RUN, JSON),
        only_json=True,
    ),
    Command(
        "agent delete",
        "Delete a custom agent's definition",
        "agents:delete",
        ("NAME",),
        (FORCE, DRY_RUN, JSON),
        data=True,
        destructive=True,
    ),
    Command("install", "Install or update an agent for boxes", "install:install", ("AGENT",), (JSON,), data=True),
    Command("create", "Create a workspace, step by step", "here:create", ("[NAME]",), headless="`tinny apply NAME`"),
    Command("add", "Add this folder to a workspace", "here:add", ("[NAME]",), (JSON,), data=True),
    Command(
        "container-profile list", "List the container profiles", "container_profiles:list_all", (), (JSON,), data=True
    ),
    Command(
        "container-profile show", "Print a container profile", "container_profiles:show", ("NAME",), (JSON,), data=True
    ),
    Command(
        "container-profile apply",
        "Create or replace a container profile from JSON on stdin",
        "container_profiles:apply",
        ("NAME",),
        (DRY_RUN, JSON),
        only_json=True,
    ),
    Command(
        "container-profile delete",
        "Delete a container profile",
        "container_profiles:delete",
        ("NAME",),
        (FORCE, DRY_RUN, JSON),
        data=True,
        destructive=True,
    ),
    Command(
        "detect-host",
        "Print git identity, time zone, names of keys, and agents",
        "workspace_files:detect",
        (),
        (JSON,),
        only_json=True,
    ),
    Command(
        "agent-guide",
        "Print the guide for programs that drive tinny",
        "guide:guide",
        (),
        (GUIDE,),
    ),
    Command(
        "completion",
        "Print the completion script for bash, zsh or fish",
        "completion:completion",
        ("SHELL", "[WORD...]"),
        (Option("for", "Print the choices for the last WORD instead, as that script asks"),),
    ),
    Command("help", "Show help for tinny or one command", "help:show_help", ("[COMMAND...]",), (GUIDE,)),
)
