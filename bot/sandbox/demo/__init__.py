"""`stopbox demo`: the real server, a sandbox forge, and one migration played on recorded plans."""
