"""All text, HTML and pictures, made from the values that the core returns."""
