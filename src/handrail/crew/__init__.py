"""Several agents on one build: each in its own worktree, with a supervisor that believes only what it has run."""
