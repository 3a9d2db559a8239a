"""Keep a view and its repository on the host in step."""
