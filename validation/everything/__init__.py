"""The time of every public function: `python -m validation.everything`."""
