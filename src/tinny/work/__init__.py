"""The user's work: the git view."""
