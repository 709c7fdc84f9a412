"""A linear support vector machine in repeated nested cross-validation, for small samples with many measures."""
