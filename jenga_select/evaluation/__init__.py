"""JENGA's data, labels and protocol."""
