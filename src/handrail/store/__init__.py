"""What handrail keeps between events: session state and the log in SQLite, and records in JSON documents."""
