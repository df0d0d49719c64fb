"""Show that each control can fail, by planting what it is there to catch."""
