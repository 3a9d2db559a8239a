"""MCP servers from Pi's `mcp.json`. Only `client.py` imports the SDK, which takes a second to load."""
