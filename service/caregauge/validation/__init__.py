"""Statistics as pure functions of risks and outcomes."""
