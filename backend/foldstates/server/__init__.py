"""The backend as a service. The server process itself never imports JAX."""
