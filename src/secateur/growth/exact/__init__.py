"""Exact growth on rows held in memory."""
