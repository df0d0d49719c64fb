"""The parts of the check `isolation`: who owns a row, what others can do to it, and how they could gain rights."""
