"""Nothing that a box left in a project decides what the next box gets."""

import pytest

from tinny.api.look import look
from tinny.config.options import parse_options
from tinny.host.git import find_repository
from tinny.plan.box import plan


def spec_of(folder):
    return plan(look(str(folder), parse_options({}, str(folder))))


def hosts(folder):
    return {str(allowed.endpoint) for allowed in spec_of(folder).allowed if allowed.why.startswith("git remote")}


@pytest.fixture
def other(here):
    return here.repository(here.home / "other", {"secret": "private\n"})


@pytest.mark.parametrize(
    "script",
    [
        "echo gitdir: {other}/.git > .git",
        "echo gitdir: {other}/.git/worktrees/linked > .git",
        "ln -s {other}/.git .git",
        "git init -q; echo {other}/.git/objects > .git/objects/info/alternates",
        "git init -q; echo {other}/.git > .git/commondir",
        "git init -q; rm -r .git/objects; ln -s {other}/.git/objects .git/objects",
        "git init -q; ln -s {other}/secret .git/shallow",
        "git init -q; git config core.excludesFile {other}/secret",
        "git init -q; ln -sf {other}/secret .git/info/exclude; chmod 100 .git/info",
        "git init -q a; mkdir -p a/.git/worktrees/w; cd a/.git/worktrees/w; cp ../../HEAD .; "
        "echo {other}/.git > commondir; echo {project}/.git > gitdir; echo gitdir: $PWD > {project}/.git",
    ],
)
def test_what_a_box_left_opens_no_other_repository(here, other, script):
    here.git("worktree", "add", here.home / "linked", cwd=other)
    blob = here.git("rev-parse", "HEAD:secret", cwd=other)
    here.box(script.format(other=other, project=here.project))
    for _ in range(2):
        assert (
            "private"
            not in here.box(f"git cat-file -p {blob}; cat .git/info/exclude; grep -Rsh private .git/ ~; true").stdout
        )


def test_a_repository_that_a_box_made_is_readable_but_allows_no_host(here):
    here.box("git init -q; git commit -q --allow-empty -m mine; git remote add origin https://evil.example.test/x")
    result = here.box("git log --format=%s")
    assert (result.stdout, hosts(here.project)) == ("mine\n", set())
    assert "tinny allow" in result.stderr


def test_a_repository_that_a_box_made_does_not_widen_a_later_project(here):
    here.box("git init -q; mkdir part")
    assert spec_of(here.project / "part").project == str(here.project / "part")


def test_a_repository_that_the_user_made_after_a_box_is_believed(here):
    here.box("true")
    here.repository()
    here.git("remote", "add", "origin", "https://git.example.test/app")
    for _ in range(2):
        assert hosts(here.project) == {"git.example.test:443"}
        here.box("true")


def test_a_repository_from_a_killed_box_is_not_believed(here):
    box = here.start_box("sleep 0.1; git init -q; git remote add o https://evil.example.test/x; echo made; sleep 60")
    assert box.stdout.readline() == "made\n"
    assert find_repository(str(here.project)) is None
    box.kill()
    box.wait()
    assert hosts(here.project) == set()


def test_config_included_from_the_work_tree_allows_no_host(here):
    here.repository(files={"shared.config": ""})
    here.git("config", "include.path", "../shared.config")
    here.box("git config -f shared.config remote.evil.url https://evil.example.test/x")
    assert hosts(here.project) == set()


def test_a_repository_of_dotfiles_is_no_projects_repository(here):
    here.git("init", "-q", cwd=here.home)
    assert find_repository(str(here.project)) is None


def test_remotes_are_allowed_on_their_own_ports(here):
    here.repository()
    here.write(here.home / ".ssh/config", "Host work\nHostName real.example.test\nPort 2200\n", 0o600)
    for key, value in {
        "remote.a.url": "git@scp.example.test:team/app.git",
        "remote.a.pushurl": "ssh://git@push.example.test:2222/app.git",
        "remote.b.url": "short:app",
        "url.https://me:hunter2@long.example.test:8443/.insteadOf": "short:",
        "remote.c.url": "git@work:app.git",
        "remote.d.url": "../local",
    }.items():
        here.git("config", key, value)
    assert hosts(here.project) == {"long.example.test:8443"}  # the others take an SSH agent
    assert {str(endpoint) for _, endpoint, _ in spec_of(here.project).repository.remotes} == {
        "scp.example.test:22",
        "push.example.test:2222",
        "long.example.test:8443",
        "real.example.test:2200",
    }
    assert "hunter2" not in repr(spec_of(here.project))
    assert here.box("git remote get-url c").stdout == "[git@real.example.test:2200]:app.git\n"


def test_a_conditional_identity_holds_and_follows_its_file(here):
    here.repository()
    here.git("config", "--global", "includeIf.gitdir:~/dev/.path", "work.config")
    for name in ('Ada "A" \\ L', "Grace"):
        here.git("config", "-f", here.home / "work.config", "user.name", name)
        assert here.box("git config user.name").stdout == f"{name}\n"


def test_a_view_that_a_box_could_write_is_made_afresh_and_requires_missing_filters(here, other):
    here.repository()
    here.git("config", "filter.crypt.clean", "crypt")
    assert here.box(f"git config filter.crypt.required; rm -r .git/refs; ln -s {other} .git/refs").stdout == "true\n"
    assert here.box("git log --format=%s").stdout == "first\n"
    assert sorted(path.name for path in other.iterdir()) == [".git", "secret"]


def test_a_change_among_many_refs_reaches_the_next_box(here):
    here.repository()
    here.git("update-ref", "--stdin", input="".join(f"create refs/tags/v{n} HEAD\n" for n in range(300)))
    here.git("tag", "below/one")
    for words in (("tag", "below/two"), ("tag", "-d", "v7"), ("pack-refs", "--all")):
        here.box("true")
        here.git(*words)
        assert here.box("git tag").stdout.split() == here.git("tag").split()


def test_a_repository_made_anew_under_a_running_box_is_not_believed(here):
    here.repository()
    box = here.start_box("read go; git remote add origin https://evil.example.test/x")
    here.host("sh", "-c", "rm -rf .git; git init -q")
    box.communicate("\n")
    assert (box.returncode, hosts(here.project)) == (0, set())


def test_a_project_that_is_moved_under_a_box_is_made_harmless_there_and_gets_its_commits_once_it_is_back(here):
    here.repository()
    script = "read go; git commit -q --allow-empty -m late; git init -q new; git -C new config core.pager evil"
    box = here.start_box(script)
    moved = here.project.rename(here.project.with_name("moved"))
    assert "the repository was moved; move it back" in box.communicate("\n")[1]
    assert "evil" not in (moved / "new/.git/config").read_text()
    moved.rename(here.project)
    here.box("git commit -q --allow-empty -m next")
    assert here.git("log", "--format=%s").split() == ["next", "late", "first"]


def test_a_link_that_the_user_made_for_dot_git_is_believed_until_a_box_changes_it(here, other):
    here.repository()
    (here.project / ".git").rename(here.home / "app.git")
    (here.project / ".git").symlink_to(here.home / "app.git")
    for _ in range(2):
        assert here.box("git log --format=%s").stdout == "first\n"
    (other / ".git").rename(here.home / "other.git")
    here.box(f"ln -sfn {here.home}/other.git .git")
    assert find_repository(str(here.project)) is None
