"""Connection records in, incidents out."""
