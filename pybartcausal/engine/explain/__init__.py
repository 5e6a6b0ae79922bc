"""Compiled code that explains stored forests. It is cached apart from the sampler."""
