"""Reach a verdict. Only `service/` calls it."""
