"""Copies of what has no other copy, and bringing them back."""
