"""The git config keys that enter a box. None names a program or holds a credential; `*` is any subsection."""


def _keys(**sections: str) -> frozenset[str]:
    return frozenset(
        f"{section.replace('_', '.*')}.{name}".lower() for section, names in sections.items() for name in names.split()
    )


# A section written with `_` is one that has a subsection.
PLAIN_KEYS = _keys(
    user="name email useConfigOnly",
    author="name email",
    committer="name email",
    core="repositoryFormatVersion autocrlf eol safecrlf fileMode ignoreCase symlinks precomposeUnicode quotePath "
    "sparseCheckout sparseCheckoutCone whitespace abbrev commentChar trustCtime checkRoundtripEncoding",
    extensions="objectFormat compatObjectFormat preciousObjects",
    index="sparse version",
    init="defaultBranch defaultObjectFormat",
    i18n="commitEncoding logOutputEncoding",
    branch="autoSetupMerge autoSetupRebase sort",
    branch_="merge rebase",
    remote_="fetch push mirror prune pruneTags tagOpt promisor partialCloneFilter skipDefaultUpdate skipFetchAll",
    submodule="active recurse",
    submodule_="active branch ignore fetchRecurseSubmodules",
    checkout="defaultRemote",
    fetch="prune pruneTags recurseSubmodules",
    pull="ff rebase",
    push="default autoSetupRemote followTags recurseSubmodules",
    merge="ff conflictStyle log renames renameLimit renormalize autoStash",
    rebase="autoSquash autoStash updateRefs",
    rerere="enabled autoUpdate",
    diff="algorithm renames renameLimit submodule ignoreSubmodules",
    status="showUntrackedFiles submoduleSummary",
    tag="sort",
    lfs="fetchInclude fetchExclude",
)
# The value may be a URL, which loses its credentials.
URL_KEYS = _keys(
    remote="pushDefault",
    remote_="url pushUrl lfsUrl",
    branch_="remote pushRemote",
    url_="insteadOf pushInsteadOf",
    submodule_="url",
    extensions="partialClone",
    lfs="url pushUrl",
)
# Any other value is a command.
SUBMODULE_UPDATES = frozenset(("checkout", "rebase", "merge", "none"))
LFS_FILTER = {
    "filter.lfs.clean": "git-lfs clean -- %f",
    "filter.lfs.smudge": "git-lfs smudge -- %f",
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
}
# What else git writes into a new repository. They describe its files, so a view has its own.
_LAYOUT_KEYS = _keys(core="bare logAllRefUpdates", extensions="refStorage worktreeConfig relativeWorktrees")
_SCHEMES = ("file", "git", "http", "https", "ssh")  # any other stands for a program
# With these, reading a missing object connects to the remote, even in `git status`.
_FETCHING_KEYS = _keys(remote_="promisor partialCloneFilter", extensions="partialClone")


def is_harmless(kind: str, value: str) -> bool:
    """Whether a setting that a box wrote may stay in a repository's config on the host."""
    if kind in _FETCHING_KEYS or kind.startswith("url."):  # `url.*` would also redirect remotes that are added later
        return False
    if kind in URL_KEYS:
        scheme = value.partition(":")[0]
        names_program = value.startswith(f"{scheme}::") or (value.startswith(f"{scheme}://") and scheme not in _SCHEMES)
        return not (value.startswith("-") or (names_program and "[" not in scheme))
    if kind == "submodule.*.update":
        return value in SUBMODULE_UPDATES
    return kind in PLAIN_KEYS or kind in _LAYOUT_KEYS
