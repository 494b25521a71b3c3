"""The backend for Kubernetes."""
