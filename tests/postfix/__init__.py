"""Bounces from a real Postfix."""
