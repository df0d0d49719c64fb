"""What the docs assert must be executable."""
