"""The command line: its file readers, its commands and the HTML report."""
