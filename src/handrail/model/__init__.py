"""The types that every other package speaks in: events, verdicts, settings, and what a guard is given."""
