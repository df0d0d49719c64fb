"""Compile `handrail.toml`, and know which policy is in force."""
