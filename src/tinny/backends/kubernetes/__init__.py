"""A box in a pod of the user's own cluster."""
