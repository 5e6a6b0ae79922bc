"""Checks of g-estimation and LTMLE against R's gesttools and ltmle, and by simulation."""
