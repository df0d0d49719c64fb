"""What really changed on disk, and by whom."""
