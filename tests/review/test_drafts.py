"""What the page says about drafts."""

import base64
import hashlib
import json
import os
import re
import stat
import sys
from itertools import combinations

import pytest

from support.machine import eventually
from support.review_page import ReviewPage, text_of, words_of
from tinny.work.drafts.rivals import compare_pairs

LINES = "".join(f"line {number}\n" for number in range(1, 10))
BOTH = "changed on both sides"


@pytest.fixture
def draft(machine):
    files = {"a": LINES, "b": LINES, "src/d": "d\n", "tests/test_a.py": "assert a\n", "tests/test_b.py": "assert b\n"}
    machine.repository(files=files)
    return lambda name, script: machine.box(f"set -e; {script}", "--draft", name)


def everything_in(folder):
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_draft_shows_its_commits_and_lines_and_its_command_lands_it(machine, draft):
    draft("work", "sed -i 's/line 5/line five/' a; git commit -qam 'Spell it out'; printf 'x\\0y' > blob; rm src/d")
    page = ReviewPage(machine)
    assert words_of(page.root.find(".//h1")) == "Nothing needs your attention"
    assert page.texts("commits")[0].endswith(" Spell it out")
    rows = [[text_of(cell) for cell in row] for row in page.of_class("rows")[0]]
    assert rows[3:7] == [["4", "4", "line 4"], ["5", "", "line 5"], ["", "5", "line five"], ["6", "6", "line 6"]]
    assert [text_of(each) for each in page.root.iter("em")] == ["5", "five"]
    summaries = [words_of(each) for each in page.root.iter("summary")]
    assert summaries == ["a +1 \N{MINUS SIGN}1", "blob added binary, 3 B", "src/d deleted \N{MINUS SIGN}1"]
    assert page.texts("command") == ["tinny land work", "tinny drop work"]
    machine.tinny(*page.items["work"]["commands"]["Land"][1:], "--force")
    assert words_of(ReviewPage(machine).root.find(".//h1")) == "Nothing to review"


@pytest.mark.parametrize(
    ("first", "between", "second", "conflicts"),
    [
        ("sed -i 1s/line/one/ a", "", "sed -i 9s/line/two/ a", {}),
        ("sed -i 1s/line/same/ a; mkdir new; touch new/x", "", "sed -i 1s/line/same/ a; mkdir new; touch new/y", {}),
        ("mv a moved", "", "sed -i 9s/line/two/ a", {}),
        ("sed -i 1s/line/one/ a; git commit -qam one", "", "sed -i 2s/line/two/ a b", {"a": BOTH}),
        ("rm -r src; touch src", "", "touch src/new", {"src": "a folder on one side and not on the other"}),
        ("sed -i 1s/line/one/ a", "sed -i 5s/line/mine/ a", "sed -i 5s/mine/two/ a", {}),
        ("sed -i 1s/line/one/ a", "sed -i 5s/line/mine/ a", "sed -i 1s/line/two/ a", {"a": BOTH}),
    ],
)
def test_two_drafts_conflict_exactly_if_landing_both_does(machine, draft, first, between, second, conflicts):
    draft("one", first)
    machine.host("sh", "-ec", between)
    draft("two", second)
    before = everything_in(machine.project)
    page = ReviewPage(machine)
    assert everything_in(machine.project) == before
    assert (page.conflicts("one"), page.conflicts("two")) == (
        ({"two": conflicts}, {"one": conflicts}) if conflicts else ({}, {})
    )
    machine.tinny("land", "one", "--force")
    assert json.loads(machine.tinny("drafts").stdout)[0]["conflicts"] == conflicts


def test_a_conflict_with_the_checkout_comes_first_and_is_not_blamed_on_other_drafts(machine, draft):
    draft("clean", "sed -i 9s/line/clean/ b")
    draft("late", "sed -i 1s/line/late/ a b")
    draft("rival", "sed -i 1s/line/rival/ b")
    machine.write("a", LINES.replace("line 1", "mine"))
    page = ReviewPage(machine)
    assert list(page.items) == ["late", "rival", "clean"]
    assert page.conflicts("late") == {None: {"a": BOTH}, "rival": {"b": BOTH}}
    assert page.texts("command", "late") == ["tinny land late --branch", "tinny drop late"]
    ids = [each.get("id") for each in page.root.iter() if each.get("id")]
    assert len(ids) == len({*ids}) and {each.get("href")[1:] for each in page.root.iter("a")} <= {*ids}

    alone = ReviewPage(machine, "rival")
    assert (list(alone.items), alone.conflicts("rival")) == (["rival"], {"late": {"b": BOTH}})
    assert "did you mean rival" in machine.tinny("review", "rivel", status=3).stderr


def test_edits_to_tests_ci_and_what_the_host_runs_are_flagged(machine, draft):
    added = ".envrc .github/workflows/ci.yml conftest.py src/ui.spec.ts src/FooTest.java src/latest.py src/contest.go"
    draft("work", f"mkdir -p .github/workflows; touch {added}; echo pass > tests/test_a.py; rm tests/test_b.py")
    page = ReviewPage(machine)
    files = page.items["work"]["work"]["draft"]["diff"]["files"]
    assert [(file["path"], *(flag["kind"] for flag in file["flags"])) for file in files] == [
        (".envrc", "host"),
        (".github/workflows/ci.yml", "ci"),
        *((path, "test") for path in ("conftest.py", "tests/test_a.py", "tests/test_b.py")),
        *((path, "new-test") for path in ("src/FooTest.java", "src/ui.spec.ts")),
        *((path,) for path in ("src/contest.go", "src/latest.py")),
    ]
    assert page.notes("work") == {
        "Changed what the host runs unasked": ".envrc",
        "Changed CI": ".github/workflows/ci.yml",
        "Changed tests": "conftest.py, tests/test_a.py, tests/test_b.py",
    }


def test_what_a_box_wrote_stays_text_and_the_commands_are_quoted(machine, draft):
    name = "<img src=x>\"'$(touch pwned)\n\u202e\udcff"
    lines = ["</span></div><script>alert(1)</script>", "{{ 7 * 7 }} &lt;", "a\u202eb\u200bc\x1b[2Jd\u3164e\U000e0101\r"]
    text = "\n".join([*lines, "tab\tcafé ⚠️ \udcff", "x" * 5000, ""])
    machine.write("seed", os.fsencode(text))
    machine.write("name", os.fsencode(name))
    draft("work", 'cp seed "$(cat name)"; git commit -q --allow-empty -m "<a href=//evil.test>x</a>"')
    page = ReviewPage(machine)

    assert [text_of(row[2]) for row in page.of_class("add")][:4] == [
        *lines[:2],
        r"a\u202eb\u200bc\x1b[2Jd\u3164e\U000e0101\r",
        "tab\tcafé ⚠️ \\udcff",
    ]
    assert page.source.replace("\n", "").replace("\t", "").isprintable()
    assert {each.tag for each in page.root.iter()}.isdisjoint({"script", "img", "link", "iframe", "form"})
    assert all(each.get("href").startswith("#") for each in page.root.iter("a"))
    style = text_of(page.root.find(".//style"))
    assert not re.search(r"url\(|@import", style) and not page.root.findall(".//*[@style]")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = page.root.find(".//meta[@http-equiv='Content-Security-Policy']").get("content")
    assert policy == f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"

    command = text_of(page.of_class("command")[-1]).replace("tinny", f"{os.path.dirname(sys.executable)}/tinny", 1)
    assert b"+" + b"x" * 5000 in machine.host("bash", "-c", command, text=False).stdout
    assert not (machine.project / "pwned").exists()


def test_a_huge_change_is_bounded_with_a_note_and_hides_no_flag(machine, draft):
    many = "mkdir many; cd many; seq 2000 | xargs touch; for n in $(seq 20); do seq 900 > 1$n; done; cd .."
    draft("work", f"seq 300000 > huge; {many}; mkdir z; echo evil > z/.envrc")
    page = ReviewPage(machine)
    diff = page.items["work"]["work"]["draft"]["diff"]
    assert (diff["changed"], len(diff["files"]), diff["files"][0]["lines"][-1]) == (2002, 300, "+evil")
    assert sum(len(rows) for rows in page.of_class("rows")) == 6000 and len(page.source) < 1 << 20
    assert "299001 lines left out. All of it: tinny diff --draft work ./huge" in page.texts("soft")
    assert page.texts("soft")[-1].startswith("1702 more files left out")


def test_it_works_while_a_box_is_in_the_draft_and_names_blocked_hosts(machine, draft):
    machine.box("curl -s http://earlier.example.test")
    script = "echo more >> a; for n in 1 2; do curl -so /dev/null http://no.example.test; done; echo asked; read _"
    box = machine.start_box(script, "--draft", "work")
    assert box.stdout.readline() == "asked\n"
    page = ReviewPage(machine)
    assert page.items["work"]["work"]["draft"]["in_use"] and page.texts("add") == ["10more"]
    assert [(each["host"], each["times"]) for each in page.data["blocked"]] == [("no.example.test", 2)]
    assert "tinny allow no.example.test" in page.texts("command")
    assert box.poll() is None


def test_a_damaged_draft_does_not_hide_the_others(machine, draft):
    draft("good", "touch x")
    draft("bad", "touch y")
    for head in machine.home.glob(".local/state/tinny/projects/*/drafts-1/named/bad/**/HEAD"):
        head.write_text("nonsense")
    page = ReviewPage(machine)
    assert (list(page.notes("bad")), page.notes("good")) == (["Cannot be read"], {})


def test_the_page_is_private_outside_the_project_and_opened_only_on_a_desktop(machine, draft):
    draft("work", "touch x")
    opened = machine.folder / "opened"
    opener = machine.write(machine.folder / "bin/xdg-open", f'#!/bin/sh\necho "$1" >> {opened}\n', 0o755)
    machine.env["PATH"] = f"{opener.parent}:{machine.env['PATH']}"
    path = machine.tinny("review").stdout.strip()
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600 and path.startswith(f"{machine.home}/.local/state/tinny/")
    for quiet in ("--no-open", "--json"):
        machine.tinny("review", quiet, env={"DISPLAY": ":9"})
    chosen = machine.write(machine.home / "page.html", "old", 0o644)
    machine.tinny("review", "-o", "../../page.html", env={"DISPLAY": ":9"})
    assert eventually(lambda: opened.exists() and opened.read_text()) == f"{chosen}\n"
    assert stat.S_IMODE(chosen.stat().st_mode) == 0o600

    (machine.home / "link").symlink_to(machine.project)
    os.mkfifo(machine.home / "pipe")
    for wrong in ("page.html", "../../link/page.html", "../../pipe", "../..", "../../none/page.html"):
        assert "cannot write the page" in machine.tinny("review", "-o", wrong, status=2).stderr
    assert machine.git("status", "--porcelain") == ""

    code = "import tinny; review = tinny.review(); print(review.page, review.items[0].work.draft.diff.files[0].path)"
    assert machine.host(sys.executable, "-c", code).stdout == f"{path} x\n"


@pytest.mark.parametrize(
    ("drafts", "conflicts", "merges"), [(20, True, 190), (100, True, 200), (300, True, 299), (100, False, 1000)]
)
def test_many_drafts_cost_few_merges_and_each_learns_of_a_conflict(drafts, conflicts, merges):
    names, merged = [f"d{number:03}" for number in range(drafts)], []

    def merge(*pair):
        merged.append(pair)
        return {"a": BOTH} if conflicts else {}

    found, unchecked = compare_pairs(combinations(names, 2), merge)
    assert len(merged) == merges
    assert {name for pair in found for name in pair} == (set(names) if conflicts else set())
    assert unchecked == {name for pair in {*combinations(names, 2)} - {*merged} for name in pair}
