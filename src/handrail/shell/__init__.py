"""From a command line to the commands that it would run. Nothing is ever executed to find out."""
