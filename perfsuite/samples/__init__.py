"""Sampling and generating inputs."""
