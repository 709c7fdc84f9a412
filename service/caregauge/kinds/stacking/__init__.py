"""Borderline-SMOTE with stacking: five members, fitted on balanced rows, under a random forest."""
