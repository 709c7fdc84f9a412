"""The OpenAPI documents: the service's, and each model's own."""
