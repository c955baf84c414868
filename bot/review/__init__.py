"""The decision, from facts alone. Nothing here reads or writes a store or a forge."""
