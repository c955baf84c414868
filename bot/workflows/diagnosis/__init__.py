"""What `stopbox doctor` says about one repository."""
