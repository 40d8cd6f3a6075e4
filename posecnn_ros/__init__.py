"""PoseCNN: the 6D pose of every known object in a frame."""
