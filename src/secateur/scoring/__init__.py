"""What a tree gives a row besides its prediction: a grade, and what each column contributed."""
