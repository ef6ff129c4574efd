"""Typing, compressing, discretising and selecting features."""
