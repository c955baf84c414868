"""What Stopbox remembers, in SQLite or PostgreSQL."""
