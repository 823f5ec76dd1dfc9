"""A folder of the user's, with its tests or a command, as a repro."""

from harness.repro.project.loading import is_project, is_test_file, load_project, one_test

__all__ = ["is_project", "is_test_file", "load_project", "one_test"]
