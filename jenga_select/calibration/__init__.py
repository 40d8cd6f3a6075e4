"""Hand-eye and IMU calibration from a printed board."""
