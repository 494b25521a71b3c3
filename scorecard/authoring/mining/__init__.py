"""Tasks from a repository's history: candidates, their proof, their fairness and their prompts."""
