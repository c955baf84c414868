"""The rules, with no I/O: detection, translation, moves, verdict, rollout."""
