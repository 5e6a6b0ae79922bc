"""A longitudinal model for one version of the outcome, before and after sampling."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families.noise_prior import noise_of
from pybartcausal.fits.panel import Member, with_outcome
from pybartcausal.models.assembly import Sampled
from pybartcausal.models.lbcf.quantities import quantities
from pybartcausal.models.lbcf.reading import PanelReading
from pybartcausal.models.lbcf.terms import LbcfPrior, assemble
from pybartcausal.models.lbcf.waves import Waves
from pybartcausal.models.propensity import estimate_propensity
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.sampling.model import Model, Noise
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.run.sampler import Sampler


class OutcomeModel:
    """The outcome itself, or one plausible value, which then serves as history too."""

    def __init__(
        self,
        reading: PanelReading,
        column: str | None,
        look_back: int,
        prior: LbcfPrior,
        sampler: Sampler,
    ) -> None:
        reader, frame, panel, weights = (
            reading.inputs,
            reading.frame,
            reading.panel,
            reading.weights,
        )
        self.column, self.panel, self.prior = column, panel, prior
        table = reader.observed(with_outcome(frame, reader.recipe.formula, column), panel)
        self.waves = waves = Waves(reader, table, panel, look_back)
        given = reader.given_scores(frame, panel, None)
        later = range(1, waves.count)
        self.scores = tuple(self._score(table, wave, given is None, sampler) for wave in later)
        table = reader.complete(table, panel, given, self.scores)
        self.assembly = assemble(waves, table, prior)

        self.centre, self.spread = float(np.nanmean(waves.y)), float(np.nanstd(waves.y, ddof=1))
        self.unit = 1.0 if weights is None else float(weights.mean())
        guess = (
            1.0 if prior.noise.guess is None else prior.noise.guess / self.spread / self.unit**0.5
        )
        self.model = Model(
            outcome=(waves.y - self.centre) / self.spread,
            terms=self.assembly.terms(),
            noise=Noise("covariance", df=2.0)
            if prior.covariance
            else noise_of(prior.noise, guess, 1),
            weights=None if weights is None else weights / self.unit,
            treatment=waves.treatment,
            propensity=np.array([table[reader.score(max(wave, 1))] for wave in range(waves.count)]),
        )

    def _score(
        self, table: Table, wave: int, estimate: bool, sampler: Sampler
    ) -> PropensityModel | float:
        """A wave's propensity model, or else the share treated."""
        waves, z = self.waves, self.waves.z[wave]
        if not (estimate and waves.estimable[wave]):
            return float(np.nansum(z) / max((~np.isnan(z)).sum(), 1))
        inputs = waves.inputs(wave, tuple(column.name for column in waves.reader.recipe.columns))
        names = [seen.name for seen in inputs]
        prior, name = self.prior.propensity, waves.history.name
        before = (seen for seen in inputs if seen.lag == 1 and prior.linear)
        twins = [(s.name, now) for s in before if (now := name(s.variable, wave)) in names]
        return estimate_propensity(table, names, z, sampler.inner(wave), prior, twins=twins)

    def finish(self, sampled: Sampled) -> tuple[Member, NDArray]:
        """The fitted quantities, and the noise covariance of a unit with weight 1."""
        scale, table = (self.centre, self.spread), self.assembly.table
        persist = self.prior.covariance
        surfaces, mixing = quantities(self.waves, table, sampled.pieces, *scale, persist)
        forests = {
            kind: tuple(forest for name, forest in sampled.forests.items() if name.startswith(kind))
            for kind in ("baseline", "growth", "effect")
        }
        covariance = mixing @ np.linalg.inv(sampled.draws.precision) @ mixing.mT
        member = Member(self.column, surfaces, self.scores, forests)
        return member, covariance * self.spread**2 * self.unit

    def imputed(self, draws: Draws) -> pd.Series:
        """How often each missing treatment was drawn as given, by unit and time."""
        wave, unit = np.nonzero(np.isnan(self.waves.treatment))
        cells = pd.MultiIndex.from_arrays([self.panel.units[unit], self.panel.times[wave]])
        return pd.Series(draws.treated, cells, name="treated")
