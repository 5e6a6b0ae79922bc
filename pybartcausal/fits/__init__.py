"""What the tree estimators return."""
