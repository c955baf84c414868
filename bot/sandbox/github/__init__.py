"""The sandbox as GitHub: only the endpoints that Stopbox calls."""
