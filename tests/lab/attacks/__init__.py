"""Attack scenarios. Each is aimed only at the hosts of its own scene, or written as a file."""
