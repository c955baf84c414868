"""What every layer needs: errors, identifiers, and reading text and YAML."""
