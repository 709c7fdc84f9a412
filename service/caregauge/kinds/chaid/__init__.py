"""CHAID and Exhaustive CHAID: trees with multiway splits chosen by chi-square tests."""
