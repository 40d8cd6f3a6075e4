"""Where frames come from: datasets, single images, recordings and the camera."""
