"""The HTTP edge: webhooks, the upload API and the dashboard."""
