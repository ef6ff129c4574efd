"""Policies learnt from logged episodes."""
