"""Beginning from another run's policies. The new run keeps a copy, so that it stands alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bridgezone.errors import InputError
from bridgezone.platform.flat import differences
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import Plan
from bridgezone.storage import remote
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run


@dataclass(frozen=True)
class WarmStart:
    source: Run
    seed: int | None
    """The one whose policy every seed begins from. With none, each takes its namesake's."""

    @classmethod
    def named(cls, place: str) -> Self:
        path = remote.local(place)
        if one := re.fullmatch(r"seed_(\d+)", path.name):
            return cls(Run.open(path.parent), int(one[1]))
        return cls(Run.open(path), None)

    def check(self, plan: Plan) -> None:
        from bridgezone.platform.saved_team import load_team

        finished, experiment = self._finished(), plan.experiment
        if not finished or self.seed not in (None, *finished):
            raise InputError(f"warm_start: {experiment.warm_start} has no final policy.")
        # The weights mean something only with the autoencoder whose latents they learned from.
        for key in differences(load_experiment(self.source.config), experiment):
            if key.startswith(("zone.share", "gae.", "model.text_model")):
                raise InputError(f"warm_start: {key} must be as in {self.source.location}.")
        try:
            load_team(self.source, experiment, plan.roles, finished[0])
        except InputError as error:
            raise InputError(
                f"warm_start: the policies of {self.source.location} do not fit this experiment's "
                "networks. They need the same roles, spaces, model and family of algorithm."
            ) from error

    def copy_into(self, run: Run) -> None:
        for seed in self._finished() if self.seed is None else [self.seed]:
            copy = run.starting_policy(seed if self.seed is None else None)
            write_bytes(copy, self.source.seed(seed).policy.read_bytes())
        for file in self.source.autoencoder.glob("[!.]*"):
            write_bytes(run.autoencoder / file.name, file.read_bytes())

    def _finished(self) -> list[int]:
        return [seed for seed in self.source.seeds if self.source.seed(seed).policy.exists()]


def require_starting_policies(run: Run, source: str, seeds: Sequence[int]) -> None:
    for seed in seeds:
        if not run.starting_policy(seed).exists():
            raise InputError(
                f"warm_start: {source} had no finished seed {seed}. To begin every seed from one "
                "policy, name that seed's folder, as in warm_start=RUN/seed_0."
            )
