"""Clustered and survey data: coverage, agreement with lme4 and survey, and speed."""
