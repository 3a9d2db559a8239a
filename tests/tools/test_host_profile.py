"""What holds for bubblewrap on the `host` profile, beyond the suite that all back ends pass."""


def test_no_private_file_is_under_etc(machine):
    assert machine.box("find /etc/ -name '*shadow*' -o -name 'ssh_host_*' -o -name machine-id").stdout == ""


def test_the_modes_of_host_devices_cannot_be_changed(machine):
    # The mode that it has already, so that a failure of this test harms nothing.
    assert machine.box("chmod 666 /dev/null || echo refused; echo x > /dev/null").stdout == "refused\n"


def test_fifty_boxes_start_at_once(machine):
    machine.repository()
    boxes = [machine.start(machine.run_argv(f"git log --format=%s; echo {n}")) for n in range(50)]
    assert [box.communicate(timeout=170) for box in boxes] == [(f"first\n{n}\n", "") for n in range(50)]
    assert {box.returncode for box in boxes} == {0}
