"""Tasks: what `tasks/ID.toml` asks for, how each of them stands, and the evidence for that."""
