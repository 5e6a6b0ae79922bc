"""`python -m pybartcausal`, for where the `pybartcausal` command is not on the path."""

from pybartcausal.cli.commands import main

if __name__ == "__main__":
    main(prog_name="pybartcausal")
