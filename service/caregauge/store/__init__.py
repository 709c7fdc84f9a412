"""Signed versions, their reports and their releases."""
