"""What to look for in each family of protocols, as data."""
