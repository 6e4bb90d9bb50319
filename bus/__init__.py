"""ZeroMQ links, the messages on them, and the loop that every stage runs."""
