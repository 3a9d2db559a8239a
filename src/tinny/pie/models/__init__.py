"""Models: what they are, and how each API is spoken."""
