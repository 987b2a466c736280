"""A real, unchanged Gitea, sending through the relay."""
