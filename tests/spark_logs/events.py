"""Small logs, written event by event. Times are given from an arbitrary start."""

import json

import perfsuite
from tests.support import SAMPLES

T0 = 1_000_000


def sample_log():
    (log,) = (SAMPLES / "spark-log").glob("local-*")
    return log


def event(name, fields):
    return {"Event": f"SparkListener{name}", **fields}


def executor(executor_id, cores=8):
    info = {"Host": f"host{executor_id}", "Total Cores": cores}
    return event("ExecutorAdded", {"Timestamp": T0, "Executor ID": executor_id, "Executor Info": info})


def stage_info(stage_id, tasks):
    return {
        "Stage ID": stage_id,
        "Stage Attempt ID": 0,
        "Stage Name": f"stage {stage_id}",
        "Number of Tasks": tasks,
    }


def job_start(job_id, tasks_by_stage, properties=None):
    stages = [stage_info(*stage) for stage in tasks_by_stage.items()]
    fields = {"Job ID": job_id, "Submission Time": T0, "Stage Infos": stages, "Stage IDs": [*tasks_by_stage]}
    return event("JobStart", fields | {"Properties": properties})


def job_end(job_id, at_ms=9000):
    fields = {"Job ID": job_id, "Completion Time": T0 + at_ms, "Job Result": {"Result": "JobSucceeded"}}
    return event("JobEnd", fields)


def task(stage_id, task_id, executor_id, launch_ms, finish_ms, metrics=None):
    """Its start and its end."""
    info = {"Task ID": task_id, "Index": task_id, "Launch Time": T0 + launch_ms, "Executor ID": executor_id}
    info["Host"] = f"host{executor_id}"
    ending = {"Task End Reason": {"Reason": "Success"}, "Task Metrics": metrics}
    return [
        event("TaskStart", {"Stage ID": stage_id, "Task Info": info}),
        event(
            "TaskEnd", {"Stage ID": stage_id, "Task Info": info | {"Finish Time": T0 + finish_ms}, **ending}
        ),
    ]


def stage(stage_id, *tasks):
    info = stage_info(stage_id, len(tasks)) | {"Submission Time": T0}
    return [
        event("StageSubmitted", {"Stage Info": info}),
        *(one for events in tasks for one in events),
        event("StageCompleted", {"Stage Info": info | {"Completion Time": T0 + 9000}}),
    ]


def write_log(path, *events, name="test"):
    start = event("ApplicationStart", {"App Name": name, "App ID": path.name, "Timestamp": T0})
    end = event("ApplicationEnd", {"Timestamp": T0 + 10_000})
    path.write_text("".join(json.dumps(one) + "\n" for one in (start, *events, end)))
    return path


def read(log, **options):
    """The only application's JSON, without the log's name."""
    (application,) = perfsuite.jobs(log, "serial", **options).to_dict()["applications"]
    del application["log"]
    return application
