"""The panel that both viewers dock. Whatever it does, it does by a command."""
