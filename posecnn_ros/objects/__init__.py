"""From a mesh file to a known object, and the model folder that keeps it."""
