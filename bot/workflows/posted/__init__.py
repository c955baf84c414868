"""Comments, turned into evidence: who posted each plan, and which commit it is of."""
