"""From a change to the edits that finish it, each forecast before it is written."""
