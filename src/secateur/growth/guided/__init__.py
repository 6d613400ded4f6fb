"""Growth whose splits are chosen on targets that another model has smoothed."""
