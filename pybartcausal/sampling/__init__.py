"""The Gibbs loop over a list of terms and a noise model, and the chains that run it."""
