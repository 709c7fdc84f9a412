"""Feature definitions, and how JSON and files become validated cases."""
