"""The Prometheus rules in `monitoring/`, and the page that they read."""
