"""Text to measure on: built in, catalogued or the user's own, and cutting it into inputs."""
