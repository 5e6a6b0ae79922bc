"""The steps of the Gibbs sampler, a file each."""
