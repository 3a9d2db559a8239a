"""Checkpoints: a project's files as they were, in a store that no box can write."""
