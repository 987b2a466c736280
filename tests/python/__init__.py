"""The Python client, and the Django app that comes with it."""
