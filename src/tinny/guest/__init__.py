"""The little that runs inside every box. Standard library only."""
