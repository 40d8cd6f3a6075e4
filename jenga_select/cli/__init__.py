"""The `jenga` command."""
