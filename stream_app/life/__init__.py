"""Health index and remaining useful life."""
