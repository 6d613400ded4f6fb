"""Bounds, intervals and tests as pure functions on arrays. Callers validate their inputs."""
