"""Taking the targets: kinematics, paths, and the pick cycle."""
