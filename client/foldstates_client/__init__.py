"""What the viewer plugins share. Needs only Python 3.9, NumPy and pyzmq.

Each plugin carries its own copy of this package, so imports within it are relative.
"""
