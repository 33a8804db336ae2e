"""The commands. Each imports what it needs when it runs, so help and errors come quickly."""
