"""The project, git, files and paths."""
