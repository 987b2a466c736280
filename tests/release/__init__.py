"""What `scripts/package` builds, installed outside the checkout."""
