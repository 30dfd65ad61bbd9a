"""Installing, finding and checking the backend. This works in a viewer that has no pyzmq."""
