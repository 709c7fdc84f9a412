"""A model of any kind, as every interface scores it."""
