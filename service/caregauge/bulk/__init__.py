"""Scores a file of any size, outside the server."""
