"""What the service learns about its models from live traffic, after the replies have left."""
