"""The selector, arm and simulator nodes, and the demo that runs them together."""
