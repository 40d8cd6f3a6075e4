"""Rank the objects of a scene by how safely they can be taken."""
