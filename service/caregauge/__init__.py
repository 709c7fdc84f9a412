"""CareGauge: explained, calibrated and traceable child-protection risk scores."""
