"""The backend for Docker and Podman."""
