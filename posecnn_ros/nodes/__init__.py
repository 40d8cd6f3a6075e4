"""The camera and pose nodes. A callback converts, makes one call, and publishes."""
