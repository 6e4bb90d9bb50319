"""One module for each part of the console: its pages, its actions and its JSON."""
