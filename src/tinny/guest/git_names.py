"""Names in a git directory that both the keeper and the guest look for."""

# What git leaves while an operation is unfinished.
OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}
CHUNK_BYTES = 32 << 20
PACK = "tinny.pack"
SPARE = "tinny-spare"  # what outlives `rm -rf .git`
HEAD_BYTES = 5  # before each answer of `git_serve`: its status, and its length
