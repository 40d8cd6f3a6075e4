"""Rigid transforms, cameras and symmetries."""
