"""A simulated cell: physics, a camera, and an emulator of the controller."""
