"""The commands, options, files and links that the manual names exist, and it names every command and option."""

import functools
import os
import re
import shlex
import subprocess

import pytest

from support.manual import PAGES, ROOT, anchors, blocks, links, spans
from support.reader import NOT_RUN, without_comment
from tinny.cli.grammar import parse
from tinny.cli.main import find_command
from tinny.cli.sections import first_word
from tinny.cli.table import AGENT, BOX_OPTIONS, COMMANDS, HERE
from tinny.pie import arguments

# Options of other programs, or made up for an example, which tinny's source has no cause to name.
FOREIGN = {"--abort", "--device-auth", "--job", "--no-sandbox", "--reference", "--shared", "--KEY"}
OPTION = r"(?<![\w-])--?[a-zA-Z][\w-]*"

pytestmark = pytest.mark.usefixtures("here")  # the custom agents of whoever runs the tests do not count


def shell_lines(page):
    return [without_comment(line) for block in blocks(page) if block.is_shell for line, _ in block.commands()]


def command_of(words):
    return (AGENT, words[1:]) if words[:1] in (["AGENT"], ["kit"]) else find_command(words)


def calls_in(line):
    """The words after each `tinny` that begins a command."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    text = "\0".join(lexer)
    found = re.findall(r"(?:^|[;&|(]\0|do\0|=[^\0]*\0)tinny(?:\0(.*?))?(?=\0[;&|<>)]|$)", text)
    return [words.split("\0") if words else [] for words in found]


@functools.cache
def source():
    return "".join(path.read_text() for path in ROOT.glob("src/**/*") if path.suffix in (".py", ".yaml"))


def test_every_line_of_shell_parses_even_if_it_is_not_run():
    lines = [line for page in PAGES for line in shell_lines(page)]
    subprocess.run(["bash", "-n"], input="\n".join(lines), text=True, check=True)
    for words in (words for line in lines for words in calls_in(line)):
        call = parse(*command_of(words))
        if call.command.name == "pie" and call.words[:1] not in (("install",), ("mcp",)):
            assert not arguments.parse(call.words).options.extension_flags, words
    assert [why for why, pattern in NOT_RUN.items() if not any(re.search(pattern, line) for line in lines)] == []


def test_commands_in_the_text_exist_and_take_their_options():
    wrong = []
    named = [(page, span) for page in PAGES for span in spans(page) if span.startswith("tinny ")]
    for page, span in named:
        words = re.split(r" -- | \| ", span)[0].split()[1:]
        is_bare = words[0][0] in "[-"
        command = HERE if is_bare else command_of([*(word for word in words if word != "…"), "--help"])[0]
        known = {"--help", "--version", *(name for each in command.options for name in re.findall(OPTION, each.usage))}
        if command.name == "pie":
            known |= {name for names, *_ in arguments.FLAGS for name in names.split()} | {"-l"}
        if command.handler != AGENT.handler:  # any other option is the agent's own
            wrong += [(page, span) for name in re.findall(OPTION, " ".join(words)) if name not in known]
    assert wrong == []


def test_options_and_files_in_the_text_exist():
    known = {f"--{option.name}" for command in COMMANDS for option in command.options} | FOREIGN
    known |= set(re.findall(OPTION, source()))
    named = [(page, span.split()[0]) for page in PAGES for span in spans(page)]
    options = [(page, found[0]) for page, word in named if (found := re.match(r"--\w[\w-]*", word))]
    files = [(page, word) for page, word in named if re.match(r"(src/tinny|tests|scripts|benchmarks)/\w", word)]
    assert [(page, name) for page, name in options if name not in known] == []
    assert [(page, name) for page, name in files if not (ROOT / name).exists()] == []


def test_every_command_and_option_is_documented():
    code = {page: spans(page) + shell_lines(page) for page in PAGES}
    missing = [each.name for each in BOX_OPTIONS if f"--{each.name}" not in " ".join(code["docs/options.md"])]
    for command in COMMANDS:
        name, group = (re.compile(rf"tinny {words}(?![\w-])") for words in (command.name, first_word(command)))
        beside = [text for text in code["docs/commands.md"] if name.match(text)]
        missing += [] if beside else [f"{command.name}, in docs/commands.md"]
        pages = [page for page in code if page != "docs/commands.md" and any(map(group.search, code[page]))]
        named = re.findall(OPTION, " ".join(beside + [text for page in pages for text in code[page]]))
        own = [f"--{each.name}" for each in command.options if each not in BOX_OPTIONS and each.name != "json"]
        missing += [f"{command.name} {option}" for option in own if option not in named]
    assert missing == []


def test_links_lead_somewhere_and_the_readme_leads_to_every_page():
    broken = []
    for page in [*PAGES, "CHANGELOG.md"]:
        for link in (link for link in links(page) if "://" not in link):
            path, _, anchor = link.partition("#")
            target = os.path.normpath(os.path.join(os.path.dirname(page), path)) if path else page
            if not (ROOT / target).exists() or (anchor and anchor not in anchors(target)):
                broken.append((page, link))
    broken += [("src", page) for page in re.findall(r"See (docs/[\w-]+\.md)", source()) if page not in PAGES]
    assert broken == []
    assert set(PAGES[1:]) - set(links("README.md")) == set()
