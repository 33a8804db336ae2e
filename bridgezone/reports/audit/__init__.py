"""The audit page, films and the tracks of a mission."""
