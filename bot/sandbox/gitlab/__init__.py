"""The sandbox as GitLab: its REST and GraphQL APIs, its pipelines and its webhooks."""
