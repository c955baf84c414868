"""The dashboard: server-rendered pages, behind a sign-in through the forge."""
