"""Every analysis of one application, each worked out when it is first asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from perfsuite.analysis.jobs.columns import Floats, Integers, TaskColumns, cores_of, starts_of_runs, sum_runs
from perfsuite.analysis.jobs.hardware import Hardware
from perfsuite.analysis.jobs.ideal import IdealTimes, ideal_times
from perfsuite.analysis.jobs.quantiles import Percentiles, Samples, WeightedSummary, percentiles
from perfsuite.analysis.jobs.resources import ResourceUse, use_by_job, use_by_stage
from perfsuite.analysis.jobs.utilization import utilization
from perfsuite.kernels.jobs.model import Application, elapsed_ms


@dataclass
class Analysis:
    """Values for each stage follow `tasks.stages`, and those for each job follow `tasks.job_ids`."""

    application: Application
    """After the selection of jobs."""
    hardware: Hardware = field(default_factory=Hardware)
    warnings: Sequence[str] = ()
    outside_samples: Mapping[str, Samples] = field(default_factory=dict)
    """Utilization from another source, such as a heartbeat, by the names in `utilization.MEASURES`."""

    @cached_property
    def tasks(self) -> TaskColumns:
        return TaskColumns(self.application)

    @cached_property
    def task_ms(self) -> int:
        return int(self.tasks.runtime_ms.sum(dtype=np.float64))

    @cached_property
    def last_seen_ms(self) -> int | None:
        """The application's end, or for an unfinished one the latest time in its log."""
        application = self.application
        instants = [
            *(job.completed_ms or job.submitted_ms for job in application.jobs.values()),
            *(executor.removed_ms or executor.added_ms for executor in application.executors.values()),
            int(self.tasks.finish_ms.max(initial=0)),
        ]
        return application.end_ms or max(filter(None, instants), default=None)

    @cached_property
    def core_ms(self) -> int | None:
        """The application's cost: each executor's cores for as long as it held them."""
        application, held_ms = self.application, []
        for executor in application.executors.values():
            cores = cores_of(application, executor.id)
            lifetime_ms = elapsed_ms(
                executor.added_ms or application.start_ms, executor.removed_ms or self.last_seen_ms
            )
            if cores and lifetime_ms is not None:
                held_ms.append(cores * lifetime_ms)
        return sum(held_ms) if held_ms else None

    @cached_property
    def stage_runtimes_ms(self) -> Integers:
        return self._spans_ms(self.tasks.stage_starts)

    @cached_property
    def job_runtimes_ms(self) -> Integers:
        return self._spans_ms(self.tasks.stage_starts[starts_of_runs(self.tasks.job_of_stage)])

    @cached_property
    def badness(self) -> Floats:
        """A stage's span over the mean of its executors' spans. NaN where no executor took any time."""
        starts = starts_of_runs(self.use_by_stage.owner)
        total_ms = sum_runs(self.use_by_stage.amounts["elapsed_ms"], starts)
        mean_ms = total_ms / np.diff(starts, append=len(self.use_by_stage.owner))
        balanced = np.where(self.stage_runtimes_ms == 0, 1.0, np.nan)
        return np.divide(self.stage_runtimes_ms, mean_ms, out=balanced, where=mean_ms > 0)

    @cached_property
    def percentiles(self) -> dict[str, Percentiles | None]:
        is_job = np.array([job_id is not None for job_id in self.tasks.job_ids], bool)
        return {
            "jobRuntime": percentiles(self.job_runtimes_ms[is_job]),
            "taskRuntime": percentiles(self.tasks.runtime_ms),
            "loadBalancingBadness": percentiles(self.badness),
        }

    @cached_property
    def utilization(self) -> dict[str, WeightedSummary | None]:
        return utilization(self.tasks, self.hardware, self.outside_samples)

    @cached_property
    def use_by_stage(self) -> ResourceUse:
        return use_by_stage(self.tasks, self.hardware)

    @cached_property
    def use_by_job(self) -> ResourceUse:
        return use_by_job(self.tasks, self.use_by_stage)

    def ideal_times(self, *, fix_executors: bool) -> IdealTimes:
        return ideal_times(self.tasks, self.use_by_stage, self.hardware, fix_executors=fix_executors)

    def sum_by_stage(self, amount: str) -> Floats:
        """One of `ResourceUse.amounts`, over each stage's executors."""
        return sum_runs(self.use_by_stage.amounts[amount], starts_of_runs(self.use_by_stage.owner))

    def sum_by_job(self, by_stage: Floats) -> Floats:
        return sum_runs(by_stage, starts_of_runs(self.tasks.job_of_stage))

    def compute_cdfs_ms(self) -> Iterator[tuple[int | None, int, list[float]]]:
        """The job id, stage id and tasks' compute times, ascending, of each stage that records any."""
        by_stage = np.split(self.tasks.compute_ms(), self.tasks.stage_starts[1:])
        for (job_id, stage_id), times_ms in zip(self.tasks.stages, by_stage, strict=False):
            if len(recorded_ms := times_ms[~np.isnan(times_ms)]):
                yield job_id, stage_id, np.sort(recorded_ms).tolist()

    def _spans_ms(self, starts: Integers) -> Integers:
        tasks = self.tasks
        return np.maximum.reduceat(tasks.finish_ms, starts) - np.minimum.reduceat(tasks.launch_ms, starts)
