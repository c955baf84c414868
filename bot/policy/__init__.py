"""What the operator and each repository ask of Stopbox."""
