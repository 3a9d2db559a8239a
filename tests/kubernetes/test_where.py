"""Only the user says where images and pods go."""

import pytest

from support.cluster import OPEN, STATE, use_cluster
from support.config import answer, config, refusal
from support.engines import PROFILE, use_engine

OPTIONS = ("--backend", "kubernetes", "--container-profile", PROFILE)


@pytest.fixture(autouse=True)
def set_up(machine):
    use_engine(machine, "docker")
    use_cluster(machine)


def test_explain_follows_the_kubeconfig_unless_the_settings_say_otherwise(machine):
    machine.env["KUBECONFIG"] = str(machine.write(machine.home / "config", (STATE / "kubeconfig").read_text()))
    assert answer(machine, "explain", *OPTIONS)["where"]["namespace"] == "tinny"
    machine.host("kubectl", "config", "use-context", OPEN)
    assert answer(machine, "explain", *OPTIONS)["where"]["namespace"] == OPEN
    text = "\ufeffcontext: tinny\r\nnamespace: agents\r\nregistry: localhost:5/a/b\r\nnode_selector: {pool: cheap}\r\n"
    machine.write(config(machine, "kubernetes.yaml"), text)
    assert answer(machine, "explain", *OPTIONS, "--runtime", "kata")["where"] == {
        "context": "tinny",
        "namespace": "agents",
        "registry": "localhost:5/a/b",
        "runtimeClass": "kata",
        "nodeSelector": "pool=cheap",
    }


@pytest.mark.parametrize(
    ("field", "value"), [("registry", "me/tinny"), ("registry", "localhost/a:1"), ("namespace", "../a"), ("name", "a")]
)
def test_a_bad_setting_is_named(machine, field, value):
    use_cluster(machine, **{field: value})
    assert f"kubernetes.yaml: {field}: " in refusal(machine, "explain", *OPTIONS)["message"]


def test_the_doctor_says_what_is_missing(machine):
    def failed():
        return [check["code"] for check in answer(machine, "doctor", *OPTIONS, status=1)["checks"] if not check["ok"]]

    use_cluster(machine, registry=None)
    assert failed() == ["registry_unnamed"]
    del machine.env["KUBECONFIG"]
    assert failed() == ["cluster_unknown"]


def test_a_project_names_no_registry_or_context_and_a_cluster_only_when_trusted(machine):
    for line in ('registry = "localhost/a"', f'context = "{OPEN}"'):
        machine.write(".agent-sandbox.toml", f"version = 1\n[box]\n{line}\n")
        assert line.split()[0] in machine.tinny("run", "--", "true", status=2).stderr
    machine.write(".agent-sandbox.toml", 'version = 1\n[box]\nbackend = "kubernetes"\n')
    assert "use the back end kubernetes" in machine.tinny("run", "--", "true", status=None).stderr


def test_a_kubeconfig_that_a_box_could_have_written_is_not_used(machine):
    machine.box("true")
    machine.write("kubeconfig", (STATE / "kubeconfig").read_text())
    machine.env["KUBECONFIG"] = "kubeconfig"
    assert refusal(machine, "explain", *OPTIONS, status=1)["code"] == "kubeconfig_unsafe"
