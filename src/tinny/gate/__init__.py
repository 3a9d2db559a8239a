"""The box's only way out: proxy, secrets and audit log."""
