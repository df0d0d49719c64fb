"""Commands that check the work: running them on a tree, and what is known of earlier runs."""
