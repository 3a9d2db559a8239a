"""A box's life: start, sessions, ports and end."""
