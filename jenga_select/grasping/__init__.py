"""Grippers, the grasps they can make, and the room they need."""
