"""Labels for real recordings, made by the model and by geometry."""
