"""Model cards and data reports."""
