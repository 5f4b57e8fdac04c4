"""What is amiss with each log. Workers put it in the tally, so that a retried task says it once."""

from dataclasses import dataclass, field

from perfsuite.splits import Plan
from perfsuite.tally import Tally
from perfsuite.units import counted

CUT, DAMAGED, UNREADABLE = "cut", "damaged", "unreadable"
_PREFIX = "spark-log\0"


@dataclass
class Condition:
    warnings: list[str] = field(default_factory=list)
    """Sentences that continue the log's name."""
    unreadable: str | None = None
    """Why nothing that was read of this log should be used."""


def record(tally: Tally, log: str, kind: str, detail: str = "") -> None:
    tally.counts[f"{_PREFIX}{kind}\0{log}\0{detail}"] += 1


def conditions(plan: Plan, tally: Tally) -> dict[str, Condition]:
    """By log, in the order of the input, and then the files that could not be opened."""
    found = {log: Condition(list(warnings)) for log, warnings in plan.facts["logs"].items()}
    found |= {name: Condition(unreadable=why) for name, why in plan.facts["unreadable"].items()}
    for key, count in sorted(tally.counts.items()):
        if not key.startswith(_PREFIX):
            continue
        _, kind, log, detail = key.split("\0", 3)
        if kind == UNREADABLE:
            found[log].unreadable = detail
        elif kind == CUT:
            found[log].warnings.append(f"is incomplete: it {detail}. Every whole line was used.")
        else:
            found[log].warnings.append(f"has {counted(count, 'damaged line')}, which the totals leave out.")
    return found
