"""What people read: the comment, the check, the clean-up pull request and notifications."""
