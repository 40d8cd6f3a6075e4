"""JENGA: which object of a stack to take, and how."""
