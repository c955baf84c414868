"""HCP Terraform and Terraform Enterprise: run tasks, runs and workspaces."""
