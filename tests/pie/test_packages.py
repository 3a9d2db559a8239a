"""pie's packages, with the real npm and git against a mirror on loopback."""

import json

import pytest

from support.machine import NODE_PATH
from support.mirror import Mirror
from support.pie_runs import PIE, Rpc, configure, real_pi
from support.scripted_model import ScriptedModel
from tinny.base.problem import Problem
from tinny.pie.context.discovery import discover
from tinny.pie.context.extension_files import EXTENSIONS
from tinny.pie.context.settings import Settings
from tinny.pie.context.skills import SKILLS
from tinny.pie.context.templates import TEMPLATES
from tinny.pie.packages.loading import Packages
from tinny.pie.packages.origins import Git, Npm, origin_of


class Shop:
    """A registry and a git server."""

    def __init__(self, machine, mirror):
        self.machine, self.mirror = machine, mirror
        self.url = f"http://127.0.0.1:{mirror.port}"
        self.repository = f"{self.url}/team/kit"
        self.work = machine.folder / "kit"
        machine.write(machine.home / ".npmrc", f"registry={self.url}/npm/\n")
        machine.env["PATH"] = f"{NODE_PATH}:{machine.env['PATH']}"

    def publish(self, name, version="1.0.0", **fields):
        more = {f"prompts/{name}.md": f"SAY: {name} {version}"}
        self.mirror.node_package(f"{self.url}/npm", f"{self.url}/files", name, version=version, more=more, **fields)

    def commit(self, files, tag=None):
        for name, text in files.items():
            self.machine.write(self.work / name, text)
        script = f"git init -q; git add -A; git commit -qm more; {f'git tag {tag};' * bool(tag)} git update-server-info"
        self.machine.host("sh", "-ec", script, cwd=self.work)
        for file in filter(lambda path: path.is_file(), (self.work / ".git").rglob("*")):
            self.mirror.put(
                f"{self.repository}/{file.relative_to(self.work / '.git')}", file.read_bytes(), "text/plain"
            )


@pytest.fixture
def shop(machine):
    mirror = Mirror()
    with ScriptedModel() as model:
        configure(machine, model)
        yield Shop(machine, mirror)
    mirror.close()


def pie(machine, *words, **keywords):
    return machine.host(*PIE, *words, **keywords)


def declared(machine):
    return json.loads((machine.home / ".pi/agent/settings.json").read_text()).get("packages")


def test_an_npm_package_is_installed_updated_and_removed_and_its_scripts_never_run(machine, shop):
    shop.publish("hello", scripts=dict.fromkeys(("preinstall", "postinstall"), f"touch {machine.folder}/ran"))
    pie(machine, "install", "npm:hello")
    assert pie(machine, "-p", "/hello").stdout == "hello 1.0.0\n"
    shop.publish("hello", "2.0.0")
    assert pie(machine, "update").stdout == "npm:hello: 1.0.0 -> 2.0.0\n"
    place = machine.home / ".pi/agent/npm/node_modules/hello"
    assert pie(machine, "list").stdout == f"User packages:\n  npm:hello\n    {place}\n"
    pie(machine, "remove", "npm:hello@2")
    assert declared(machine) == [] and not place.exists() and not (machine.folder / "ran").exists()


def test_a_git_package_keeps_its_pin_and_a_failure_keeps_the_last_version(machine, shop):
    shop.publish("needed")
    touch = {"prepare": f"touch {machine.folder}/ran", "install": f"touch {machine.folder}/ran"}
    machine.repository(
        machine.folder / "dep", {"package.json": json.dumps({"name": "dep", "version": "1.0.0", "scripts": touch})}
    )
    manifest = json.dumps(
        {"dependencies": {"needed": "*", "dep": f"git+file://{machine.folder}/dep"}, "scripts": touch}
    )
    shop.commit({"prompts/kit.md": "SAY: one", "package.json": manifest, ".npmrc": "ignore-scripts=false"}, tag="v1")
    shop.commit({"prompts/kit.md": "SAY: two", "package.json": "{}"})
    pie(machine, "install", f"{shop.repository}@v1")
    place = machine.home / ".pi/agent/git/127.0.0.1/team/kit"
    assert (place / "node_modules/needed/index.js").exists() and not (machine.folder / "ran").exists()
    assert pie(machine, "update").stdout.endswith("@v1: up to date\n")
    assert "git checkout failed" in pie(machine, "install", f"{shop.repository}@v9", status=1).stderr
    assert (place / "prompts/kit.md").read_text() == "SAY: one"
    pie(machine, "install", shop.repository)
    assert declared(machine) == [shop.repository] and (place / "prompts/kit.md").read_text() == "SAY: two"
    pie(machine, "remove", shop.repository)
    assert not place.parents[1].exists()


def test_pi_and_pie_load_what_the_other_installed(machine, shop):
    shop.publish("first")
    shop.publish("second")
    shop.commit({"prompts/kit.md": "kit"}, tag="v1")
    machine.write("own/skills/mine/SKILL.md", "---\nname: mine\ndescription: Mine\n---\n")
    machine.host(real_pi()[0], "install", "npm:first@1.0.0")
    for source in "npm:second", f"{shop.repository}@v1", "./own":
        pie(machine, "install", source)
    assert pie(machine, "list").stdout == machine.host(real_pi()[0], "list").stdout
    seen = []
    for program in real_pi(), [*PIE, "--offline"]:
        rpc = Rpc(machine, program)
        seen.append({one["name"]: one["sourceInfo"] for one in rpc.data("get_commands")["commands"]})
        rpc.close()
    assert list(seen[1]) == ["first", "second", "kit", "skill:mine"]
    for name, info in seen[1].items():
        assert info.items() <= seen[0][name].items()


def test_a_package_is_tried_with_e_and_a_project_s_waits_for_trust(machine, shop):
    shop.commit({"prompts/kit.md": "SAY: kit"})
    machine.write(".pi/settings.json", json.dumps({"packages": [shop.repository, f"{shop.url}/no/such"]}))
    pie(machine, "-p", "SAY: hi")
    assert shop.mirror.seen == []
    assert "--approve" in pie(machine, "install", "-l", shop.repository, status=1).stderr
    done = pie(machine, "--approve", "-p", "/kit")
    assert done.stdout == "kit\n" and "no/such is not installed" in done.stderr
    assert (machine.project / ".pi/git/127.0.0.1/team/kit/prompts").is_dir()
    assert pie(machine, "-e", shop.repository, "-p", "/kit").stdout == "kit\n" and declared(machine) is None


def test_what_a_box_installs_lasts_there_and_leaves_the_host_s_pi_alone(machine, shop):
    shop.publish("hosts")
    shop.publish("boxed")
    pie(machine, "install", "npm:hosts")
    machine.tinny("pie", "install", "npm:boxed")
    assert declared(machine) == ["npm:hosts"] and not list((machine.home / ".pi").rglob("boxed*"))
    pie(machine, "install", str(machine.write(machine.home / "more/prompts/more.md", "x").parents[1]))
    assert machine.tinny("pie", "-p", "/boxed").stdout == "boxed 1.0.0\n"
    assert machine.tinny("pie", "-p", "/hosts").stdout == "hosts 1.0.0\n"
    assert "read-only here" in machine.tinny("pie", "update", "npm:hosts").stdout
    assert "only hidden" in machine.tinny("pie", "remove", "npm:hosts").stderr and "npm:hosts" in declared(machine)
    outside = machine.write(machine.home / "other/prompts/other.md", "x").parents[1]
    assert "--no-box install" in machine.tinny("pie", "install", str(outside), status=3).stderr


@pytest.mark.parametrize(
    ("source", "origin"),
    [
        ("npm:@a/b@^1.2", Npm("@a/b", "^1.2")),
        ("git:forge.test/a/b@v1", Git("https://forge.test/a/b", "forge.test", "a/b", "v1")),
        ("git:git@forge.test:a/b.git@fix/x", Git("git@forge.test:a/b.git", "forge.test", "a/b", "fix/x")),
        ("ssh://git@forge.test:2222/a/b/c", Git("ssh://git@forge.test:2222/a/b/c", "forge.test", "a/b/c", None)),
        ("git:a/b", Git("https://github.com/a/b", "github.com", "a/b", None)),
    ],
)
def test_sources(source, origin):
    assert origin_of(source, "/") == origin


@pytest.mark.parametrize(
    "source",
    "npm:--global npm:../x npm:a@.. npm:a@file:/x npm:@a/../b git:--upload-pack=x/a/b git:ext::sh/a/b "
    "git:forge.test/a/b@--orphan git:forge.test/a/../../b ssh://-oProxyCommand=x/a/b git:forge.test/a/.git".split(),
)
def test_a_source_cannot_be_an_option_or_leave_its_folder(source):
    with pytest.raises(Problem, match="not a package's source"):
        origin_of(source, "/")


def files(machine, kind, user, project=()):
    machine.write(machine.home / "agent/settings.json", json.dumps({"packages": user}))
    machine.write(".pi/settings.json", json.dumps({"packages": project}))
    settings, warnings = Settings(str(machine.project), str(machine.home / "agent"), True), []
    found = discover(kind, Packages(settings, [], True, warnings.append).sources(kind))
    return [one.path.removeprefix(f"{machine.project}/kit/") for one in found], warnings


def test_filters_narrow_a_manifest_and_the_project_decides_first(machine):
    for name in "p/a.md p/b.md p/old.md p/deep/c.md prompts/unlisted.md src/x.py extensions/y.py".split():
        machine.write(f"kit/{name}", "x")
    manifest = {"prompts": ["./p/**/*.md", "!old.md"], "extensions": ["src/x.py"]}
    kit = str(machine.write("kit/package.json", "\ufeff" + json.dumps({"pi": manifest})).parent)

    def prompts(user, *project):
        return files(machine, TEMPLATES, [user], project)[0]

    assert files(machine, EXTENSIONS, [kit]) == (["src/x.py"], [])
    assert prompts(kit) == ["p/a.md", "p/b.md", "p/deep/c.md"]
    assert prompts({"source": kit, "prompts": []}) == []
    assert prompts({"source": kit, "prompts": ["p/*.md", "-p/a.md", "+p/old.md"]}) == ["p/b.md"]
    assert prompts(kit, {"source": "../kit", "prompts": ["a.md"]}) == ["p/a.md"]
    delta = {"source": "../kit", "autoload": False, "prompts": ["-p/a.md", "+p/b.md"]}
    assert prompts({"source": kit, "prompts": ["!b.md"]}, delta) == ["p/b.md", "p/deep/c.md"]


def test_a_manifest_cannot_reach_outside_its_package(machine):
    outside = machine.write("secret/SKILL.md", "x").parent
    machine.write(
        "kit/package.json", json.dumps({"pi": {"skills": ["../secret", str(outside), "../*/*.md", "skills"]}})
    )
    machine.write("kit/skills/own/SKILL.md", "x")
    (machine.project / "kit/skills/linked").symlink_to(outside)
    found, warnings = files(machine, SKILLS, [str(machine.project / "kit"), 7])
    assert found == ["skills/own/SKILL.md"]
    assert "is not a package" in warnings[0] and len(warnings) == 5
