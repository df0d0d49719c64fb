"""Git as a host. Its reference-transaction hook sees every move of a branch, which `pre-commit` does not."""
