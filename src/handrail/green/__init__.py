"""Whether a green is real: the checks from before a change, run on the code from after it."""
