"""A model's kept draws as functions of named inputs."""
