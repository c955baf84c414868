"""GitLab.com and self-managed GitLab, through python-gitlab."""
