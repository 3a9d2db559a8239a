"""The ways to drive an agent: print, JSON and RPC. Each only consumes its events."""
