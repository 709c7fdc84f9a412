"""Prints `openapi.yaml`."""

from caregauge.api.openapi.document import as_yaml

print(as_yaml(), end="")
