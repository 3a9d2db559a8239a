"""The terminal UI: one more consumer of the event stream."""
