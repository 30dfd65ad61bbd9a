"""The work behind each command. A function that yields goes on between redraws."""
