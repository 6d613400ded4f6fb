"""Writing what present/ draws to files."""
