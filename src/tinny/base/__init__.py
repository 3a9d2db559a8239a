"""Errors, paths, files, locks and caches."""
