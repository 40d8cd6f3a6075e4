"""Depth, masks and colour from meshes."""
