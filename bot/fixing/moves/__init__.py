"""The `moved` blocks that edited code still lacks, and the commands for the moves that no block can make."""
