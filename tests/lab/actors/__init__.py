"""The programs that scenarios run: real servers, stand-ins for crowds, and people typing."""
