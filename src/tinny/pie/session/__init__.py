"""A conversation on disk, as a tree of entries."""
