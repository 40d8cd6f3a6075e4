"""Labelled pictures from meshes alone."""
