"""The control shell: one attached process in each sandbox, which carries its commands and files."""
