"""Objects to one file and back, without running anything the file holds.

This layer knows no fit class, so that fits can import it. `pybartcausal.saved` lists the classes.
"""
