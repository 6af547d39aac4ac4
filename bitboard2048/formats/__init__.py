"""Files: game records, saved games, and writes that never leave half a file."""
