"""The console in the browser: pages rendered on the server, and the same things as JSON."""
