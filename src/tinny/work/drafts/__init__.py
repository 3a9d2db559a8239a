"""Drafts: private copies of a project for agents to work in, whose changes are landed or dropped."""
