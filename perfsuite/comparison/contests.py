"""The runs that took turns with each other."""

from dataclasses import dataclass, replace

from perfsuite.comparison.runs import Run


@dataclass(frozen=True)
class Contest:
    """Every contender on one input, with one number of workers."""

    workers: int
    names: list[str]
    """Of the contenders, in the order of `runs`. Unlike labels, they are the same in every contest."""
    runs: list[Run]

    @property
    def input_bytes(self) -> int:
        return self.runs[0].input_bytes

    @property
    def launch_trials(self) -> list[int]:
        return self.runs[0].launch_trials

    @property
    def named_runs(self) -> list[tuple[str, Run]]:
        return list(zip(self.names, self.runs, strict=True))

    def as_one_launch(self) -> "Contest":
        """As if launches had no luck."""
        return replace(self, runs=[replace(run, launch_trials=[len(run.wall_s)]) for run in self.runs])

    def with_startup(self) -> "Contest":
        """As if the engine had been started for each trial."""
        return replace(self, runs=[replace(run, wall_s=_with_startup_s(run)) for run in self.runs])


def _with_startup_s(run: Run) -> list[float]:
    launches = zip(run.launch_startup_s, run.launch_trials, strict=True)
    startups_s = [startup_s for startup_s, trials in launches for _ in range(trials)]
    return [wall_s + startup_s for wall_s, startup_s in zip(run.wall_s, startups_s, strict=True)]
