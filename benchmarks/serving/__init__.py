"""CareGauge beside MLServer, on equivalent models, in one run."""
