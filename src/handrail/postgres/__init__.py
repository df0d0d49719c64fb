"""The database gate: load the migrations into a throwaway Postgres, and probe it as the client roles."""
