"""The HTTP interface, as a WSGI application."""
