"""The network, Hough voting and the losses."""
