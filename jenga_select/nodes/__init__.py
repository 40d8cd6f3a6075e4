"""The selector node, and the demo that runs the nodes together."""
