"""The Django example, with headless mode, Django's own reset and probes added."""
