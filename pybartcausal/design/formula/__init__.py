"""R's formula language: its grammar, its terms and the transforms that it may call."""
