"""A longitudinal model for one version of the outcome, before and after sampling."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.panel.history import by_wave
from pybartcausal.design.plausible_values import with_outcome
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import RELATIVE_SD
from pybartcausal.fits.panel import Member
from pybartcausal.models.lbcf.groups import PanelGroups
from pybartcausal.models.lbcf.quantities import on_the_mean_scale, quantities
from pybartcausal.models.lbcf.reading import PanelReading
from pybartcausal.models.lbcf.terms import LbcfPrior, assemble
from pybartcausal.models.lbcf.waves import Waves
from pybartcausal.models.likelihood import Likelihood, part_name
from pybartcausal.models.propensity import estimate_propensity, group_propensity
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.model import Noise
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.run.sampler import Sampler


class FittedPanel(NamedTuple):
    member: Member
    covariance: NDArray
    scalars: dict[str, NDArray]
    notes: list[str]
    imputed: pd.Series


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
        self.column, self.panel, self.prior, self.roots = column, panel, prior, reading.roots
        table = reader.observed(with_outcome(frame, reader.recipe.formula, column), panel)
        self.waves = waves = Waves(reader, table, panel, look_back)
        self.groups = PanelGroups(reader, reading.grouping)
        given = reader.given_scores(frame, panel, None)
        later = range(1, waves.count)
        self.scores = tuple(self._score(table, wave, given is None, sampler) for wave in later)
        table = reader.complete(table, panel, given, self.scores)
        self.table, doubtful = table, reading.doubtful
        doubtful = None if doubtful is None else by_wave(doubtful, panel) == 1
        self.outcome = Outcome(waves.y, reading.family, weights=weights, doubtful=doubtful)
        self.persists = prior.covariance and reading.family.link == "identity"
        self.parts = {
            part: self._likelihood(own.scaled())
            for part, own in reading.family.parts(self.outcome).items()
        }

    def _likelihood(self, outcome: Outcome) -> Likelihood:
        waves, table, reader = self.waves, self.table, self.waves.reader
        fields: dict[str, Any] = {
            "treatment": waves.treatment,
            "roots": self.roots,
            "propensity": np.array([table[reader.score(max(w, 1))] for w in range(waves.count)]),
        }
        if self.persists:
            fields["noise"] = Noise("covariance", df=2.0)
        assembly = assemble(waves, table, self.prior, outcome)
        self.groups.add_to(assembly)
        first = [seen.name for seen in waves.baseline_inputs()]
        return Likelihood(assembly, outcome, self.prior.noise, first, **fields)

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
        given = table, names, z, sampler.inner(wave), prior, self.groups.mixed
        if assigned := self.groups.assigned(table):
            return group_propensity(*given, assigned)
        return estimate_propensity(*given, twins=twins)

    def finish(self, draws: Sequence[Draws]) -> FittedPanel:
        """From the draws of each of the `parts`."""
        parts, family = self.parts, self.outcome.family
        sampled = {
            part: own.collect(kept) for (part, own), kept in zip(parts.items(), draws, strict=True)
        }
        latents, mixings = {}, {}
        for part, own in parts.items():
            scale, pieces = (own.outcome.centre, own.outcome.spread), sampled[part].pieces
            latents[part], mixings[part] = quantities(
                self.waves, self.table, pieces, *scale, self.persists
            )

        @cache
        def linked(name: str, wave: int) -> dict[str, Surface]:
            each = {
                part: own.surfaces(latents[part][name][wave] or Surface())
                for part, own in parts.items()
            }
            return family.join(self.outcome, each)

        surfaces = (
            latents[""] if family.link == "identity" else on_the_mean_scale(latents[""], linked)
        )
        by_wave = [linked("outcome", wave) for wave in range(self.waves.count)]
        for name in by_wave[0].keys() & {*family.parameters, RELATIVE_SD}:
            surfaces[name] = tuple(own[name] for own in by_wave)
        forests = {
            part_name(kind, part): tuple(v for k, v in own.forests.items() if k.startswith(kind))
            for part, own in sampled.items()
            for kind in ("baseline", "growth", "effect")
        }
        covariance, scalars = self._covariance(mixings[""]), parts[""].scalars()
        if self.persists:
            sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)).T
            del scalars["sigma"]
            scalars = {
                self.waves.history.name("sigma", w): sd for w, sd in enumerate(sds)
            } | scalars
        scalars |= self.groups.sds(parts[""].assembly, parts[""].outcome, sampled[""])
        notes = [note for own in sampled.values() for note in own.notes]
        member = Member(self.column, dict(sorted(surfaces.items())), self.scores, forests)
        return FittedPanel(member, covariance, scalars, notes, self._imputed(draws[0]))

    def _covariance(self, mixing: NDArray) -> NDArray:
        """The noise covariance of a typical unit with weight 1."""
        outcome, draws = self.parts[""].outcome, self.parts[""].draws
        covariance = mixing @ np.linalg.inv(draws.precision) @ mixing.mT
        covariance = (
            covariance
            * outcome.spread**2
            * (1.0 if outcome.weights is None else outcome.weights.mean())
        )
        return (
            covariance * draws.log_variance.parameters[:, :1, None]
            if draws.log_variance
            else covariance
        )

    def _imputed(self, draws: Draws) -> pd.Series:
        """How often each missing treatment was drawn as given, by unit and time."""
        wave, unit = np.nonzero(np.isnan(self.waves.treatment))
        cells = pd.MultiIndex.from_arrays([self.panel.units[unit], self.panel.times[wave]])
        return pd.Series(draws.treated, cells, name="treated")
