"""Promise 8: a project file that asks for more takes effect only once the user has trusted that exact content."""

ASKS = 'version = 1\n[box]\nenv = ["{}"]\n'


def test_what_a_box_writes_into_the_project_file_waits_for_trust_too(machine):
    machine.env |= {"SHOWN": "shown", "PRIVATE": "private"}
    machine.write(".agent-sandbox.toml", ASKS.format("SHOWN"))
    assert machine.box("echo ran", status=4).stdout == ""
    machine.tinny("trust", "--force")
    assert machine.box("echo $SHOWN $PRIVATE; sed -i s/SHOWN/PRIVATE/ .agent-sandbox.toml").stdout == "shown\n"
    refused = machine.box("echo $PRIVATE", status=4)
    assert refused.stdout == "" and "PRIVATE" in refused.stderr
