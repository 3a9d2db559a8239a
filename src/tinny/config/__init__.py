"""File formats and options as typed values."""
