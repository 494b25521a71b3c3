"""Imports tasks written in Harbor's format."""
