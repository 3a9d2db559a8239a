"""tinny's own coding agent. It reads Pi's files and speaks Pi's protocols."""
