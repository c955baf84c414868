"""`stopbox demo`: the real server, a sandbox forge, and two stories played on recorded plans."""
