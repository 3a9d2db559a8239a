"""Configuration and host facts in, a BoxSpec out. No I/O."""
