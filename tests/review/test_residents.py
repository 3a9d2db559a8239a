"""What the page says about residents."""

import json
import shutil

from support.machine import eventually
from support.review_page import ReviewPage, text_of, words_of
from tinny.dock import manifest, prompts


def test_a_false_done_comes_first_with_its_check_cost_and_hosts(dock, machine):
    machine.repository(files={"check.sh": "printf '\\033[31m<b>red</b>\\033[0m\\n'; test -e right\n"})
    dock.spawn("honest", "--draft", "honest")
    dock.spawn("liar", "--draft", "liar", "--max-cost", "50")
    dock.ask("honest", "RUN: touch right\nSAY: made it", "--until", "sh check.sh")
    script = "RUN: echo >> check.sh; curl -so /dev/null http://no.example.test\nUSAGE: 700 300\nSAY: <i>done</i>\u202e"
    record = dock.ask("liar", script, "--until", "sh check.sh", "--rounds", "1")
    page = ReviewPage(machine)

    assert list(page.items) == ["liar", "honest"]
    assert (page.notes("honest"), page.notes("liar")) == (
        {},
        {
            "The check fails after 1 round": "sh check.sh",
            "Was blocked from": "no.example.test",
            "Changed what its own check uses": "check.sh",
        },
    )
    assert page.texts("result") == [r"<i>done</i>\u202e", "made it"]
    assert text_of(page.section("liar").find(".//pre")) == "<b>red</b>"
    assert f"tinny undo --draft liar {record['checkpoint']}" in page.texts("command", "liar")
    spending = page.items["liar"]["work"]["residents"][0]["spending"]
    assert spending["cost"] == record["cost"] == spending["history"][-1][1] >= 1
    assert page.texts("cap", "liar") == [f"Cap ${record['cost']:.2f} of $50.00"]
    chart = page.root.find(".//*[@id='spend']")
    assert words_of(chart.find(".//figcaption")).startswith(f"liar ${record['cost']:.2f} honest $")
    assert len(chart.findall(".//path")) == 2

    dock.ask("honest", "RUN: rm right")
    dock("stop", "honest")
    assert ReviewPage(machine, "honest").notes("honest") == {"Changed files after the check last passed": "sh check.sh"}


def test_a_resident_in_the_checkout_has_a_diff_for_each_prompt_even_while_it_works(dock, machine):
    machine.repository()
    dock.spawn("w")
    first = dock.ask("w", "RUN: echo one > a.txt")
    dock.send("w", "RUN: echo two > .envrc; sleep 600")
    dock.send("w", "SAY: later")
    eventually((machine.project / ".envrc").exists)
    page = ReviewPage(machine, cwd=machine.home)
    prompts = page.items["w"]["work"]["residents"][0]["prompts"]
    assert [each["state"] for each in prompts] == ["queued", "running", "done"]
    assert page.texts("add") == ["1two", "1one"]
    assert page.notes("w") == {"Changed what the host runs unasked": ".envrc"}
    assert page.texts("command")[-1] == f"cd {machine.project} && tinny undo {first['checkpoint']}"

    dock.kill("w")
    assert list(ReviewPage(machine).notes("w"))[:3] == [
        "Has failed",
        "1 prompt was interrupted",
        "Is off, with 1 prompt still queued",
    ]


def test_a_landed_draft_offers_no_undo_that_would_reach_its_successor(dock, machine):
    dock.spawn("w", "--draft", "d")
    dock.ask("w", "RUN: echo one > a.txt")
    machine.tinny("land", "--force", "d")
    page = ReviewPage(machine)
    assert (page.notes("w"), page.texts("command")) == ({}, [])
    dock.ask("w", "RUN: echo two > b.txt")
    new, old = ReviewPage(machine, "w").items["d"]["work"]["residents"][0]["prompts"]
    assert (len(new["saved"]), old["saved"], old["files"]) == (1, [], ["a.txt"])


def test_in_a_workspace_each_project_has_its_diff(dock, machine):
    other = machine.repository(machine.home / "dev/other")
    definition = {"projects": [str(machine.repository()), str(other)]}
    machine.tinny("apply", "ws", input=json.dumps(definition))
    dock.spawn("w", "-w", "ws")
    dock.ask("w", f"RUN: echo one > a.txt; echo two > {other}/b.txt")
    page = ReviewPage(machine)
    assert page.texts("add") == ["1one", "1two"]
    assert page.texts("command")[-1].startswith(f"cd {other} && tinny undo ")


def test_a_team_has_its_cap_and_a_resident_whose_folder_is_gone_hides_nothing(dock, machine):
    (gone := machine.home / "dev/gone").mkdir()
    dock.spawn("lost", cwd=gone)
    dock("stop", "lost")
    shutil.rmtree(gone)
    dock.spawn("w", "--team", "night", "--max-cost", "1")
    dock.ask("w", "USAGE: 1500 500\nRUN: true\nSAY: never")
    assert list(ReviewPage(machine).notes("lost")) == ["Cannot be read"]
    page = ReviewPage(machine, "night")
    assert list(page.items) == ["w"] and page.texts("cap")[0] == "Team night $2.00 of $1.00"
    assert "cap of $1.00 is reached" in page.notes("w")["Its team was stopped"]


def test_a_long_history_is_bounded_and_hides_neither_the_users_prompt_nor_a_flag(here):
    manifest.save(manifest.Manifest("w", str(here.project)))
    for number in range(100):
        prompt = prompts.enqueue("w", f"{number} " + "x" * 50_000, sender="peer" if number else None)
        prompts.finish("w", prompt, prompts.DONE, files=(".envrc",) if number == 1 else ())
    page = ReviewPage(here)
    assert [int(title.split()[0]) for title in page.texts("title")] == [*range(99, 70, -1), 0]
    assert page.notes("w") == {"Changed what the host runs unasked": ".envrc"}
    assert "44,002 characters left out" in page.source and len(page.source) < 300_000
    assert page.texts("command") == ["tinny dock logs w"]
