"""A chain that moves by its torsion angles alone, so that bonds and bond angles hold."""
