"""A model that was fitted elsewhere becomes a version, which has no report until it is validated."""
