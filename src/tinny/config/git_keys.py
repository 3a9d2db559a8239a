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
