"""A box whose clock stood still while the machine slept."""

from tinny import Box
from tinny.backends.bubblewrap import BubblewrapBox


def test_the_next_run_in_an_open_box_is_told_that_its_clock_is_behind(here, monkeypatch):
    with Box() as box:
        box.end_run()
        assert "behind" not in str(box.notices)
        monkeypatch.setattr(BubblewrapBox, "clock_lag", lambda _: 4 * 3600)  # no test can put the machine to sleep
        notices, _ = box.begin_run("after sleep")
    assert "4 h 0 min behind" in str(notices)
