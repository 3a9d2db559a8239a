"""The three-way merge, as a pure function."""

import stat

from hypothesis import given
from hypothesis import strategies as st

from tinny.work.drafts.merge import BOTH_ADDED, BOTH_CHANGED, NO_FOLDER, REMOVED, merge
from tinny.work.drafts.merge_text import merge_text
from tinny.work.saved.tree import Change, Entry, folders_above

FOLDER = Entry(stat.S_IFDIR | 0o755)


def file(key, mode=0o644):
    return Entry(stat.S_IFREG | mode, key)


def flat(nested, folder=""):
    entries = {}
    for name, item in nested.items():
        is_folder = isinstance(item, dict)
        entries[folder + name] = FOLDER if is_folder else item
        entries |= flat(item, f"{folder}{name}/") if is_folder else {}
    return entries


def differences(old, new):
    return [Change(p, old.get(p), new.get(p)) for p in sorted(old | new) if old.get(p) != new.get(p)]


def merged(base, ours, theirs):
    """The merged tree, or the conflicts as a list."""
    plan = merge(differences(base, ours), differences(base, theirs), lambda *_: None)
    assert all(change.old == ours.get(change.path) for change in plan.changes)
    tree = ours | {change.path: change.new for change in plan.changes}
    return sorted(plan.conflicts.items()) or {path: entry for path, entry in tree.items() if entry}


NAMES = st.sampled_from("ab")
LEAVES = st.sampled_from([file("1"), file("2"), file("3"), Entry(stat.S_IFLNK | 0o777, "1")])
TREES = st.dictionaries(NAMES, st.recursive(LEAVES, lambda inner: st.dictionaries(NAMES, inner), max_leaves=4))
TREES = TREES.map(flat)


@given(TREES, TREES)
def test_a_change_on_one_side_or_the_same_on_both_is_taken(base, other):
    assert merged(base, base, other) == merged(base, other, base) == merged(base, other, other) == other


@given(TREES, TREES, TREES)
def test_a_clean_merge_is_a_whole_tree_with_every_change_of_both_sides(base, ours, theirs):
    result, mirrored = merged(base, ours, theirs), merged(base, theirs, ours)
    assert type(result) is type(mirrored)
    if isinstance(result, dict):
        assert result == mirrored
        assert all(result.get(folder) == FOLDER for path in result for folder in folders_above(path))
        for change in (*differences(base, ours), *differences(base, theirs)):
            still_needed = change.new is None and any(path.startswith(f"{change.path}/") for path in result)
            assert result.get(change.path) == change.new or still_needed
        assert all(result[path] == entry for path, entry in base.items() if entry == ours.get(path) == theirs.get(path))


def test_each_kind_of_conflict_is_named():
    base = flat({"edited": file("1"), "gone": file("1"), "folder": {}})
    ours = flat({"edited": file("2"), "new": file("2"), "folder": file("2")})
    theirs = flat({"edited": file("3"), "gone": file("3"), "new": file("3"), "folder": {"inner": file("3")}})
    expected = {"edited": BOTH_CHANGED, "folder": NO_FOLDER, "gone": REMOVED, "new": BOTH_ADDED}
    assert dict(merged(base, ours, theirs)) == expected


def test_a_mode_from_one_side_joins_the_content_from_the_other():
    assert merged({"a": file("1")}, {"a": file("1", 0o755)}, {"a": file("2")}) == {"a": file("2", 0o755)}


def test_lines_merge_unless_they_overlap_or_are_no_text():
    assert merge_text(b"a\r\nb\r\nc\r\n", b"A\r\nb\r\nc\r\n", b"a\r\nb\r\nC\r\n") == b"A\r\nb\r\nC\r\n"
    assert merge_text(b"a\n", b"b\n", b"c\n") is None
    assert merge_text(b"a\n\0\nc\n", b"A\n\0\nc\n", b"a\n\0\nC\n") is None
