"""Frames in: from capture files and from network interfaces."""
