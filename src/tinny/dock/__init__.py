"""Residents: named agents that stay on in a box, each with a queue of prompts."""
