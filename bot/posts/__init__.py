"""What Atlantis, tfcmt and the others post, read as plans and apply results."""
