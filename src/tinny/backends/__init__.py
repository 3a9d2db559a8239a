"""What turns a BoxSpec into a box."""
