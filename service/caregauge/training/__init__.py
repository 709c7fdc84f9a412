"""Recipes and data in, a validated model out."""
