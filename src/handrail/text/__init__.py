"""Wording, units, phrases and credentials."""
