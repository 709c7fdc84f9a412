"""`/calibration`: stored reports, and new ones on what a caller sends."""
