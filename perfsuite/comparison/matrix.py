"""Every pair of contenders at a glance, and where they cross."""

from collections.abc import Iterator, Sequence

from perfsuite.comparison.conclusions import Conclusions
from perfsuite.comparison.contests import Contest
from perfsuite.comparison.crossovers import Crossover
from perfsuite.comparison.headings import headings
from perfsuite.comparison.ranking import fastest_first
from perfsuite.comparison.runs import Run
from perfsuite.comparison.verdicts import Standard, judge, ratio_of
from perfsuite.core.units import counted, format_bytes, format_count
from perfsuite.report.view import Column, Section, Table

_UNCLEAR = "~"


def matrices(conclusions: Conclusions) -> Iterator[Section]:
    contests = conclusions.contests
    if len(contests[0].runs) < 2:
        return
    has_workers = len(conclusions.series()) > 1
    has_sizes = len(contests) > len(conclusions.series())
    if crossovers := conclusions.crossovers():
        yield _crossovers(crossovers, has_workers)
    for contest in contests:
        title = "How many times as fast the row ran as the column"
        title += f", on {format_bytes(contest.input_bytes)}" if has_sizes else ""
        title += f", with {counted(contest.workers, 'worker')}" if has_workers else ""
        yield Section(
            f"{title} ({_UNCLEAR} no clear difference)", table=_matrix(contest, conclusions.standard)
        )


def _matrix(contest: Contest, standard: Standard) -> Table:
    order = [(contest.names[place], contest.runs[place]) for place in fastest_first(contest)]
    labels = headings([name for name, _ in order])
    columns = [Column("Engine"), *(Column(label, str, missing="-") for label in labels)]
    rows = [[name, *(_cell(run, other, standard) for _, other in order)] for name, run in order]
    return Table(columns, rows)


def _cell(row: Run, column: Run, standard: Standard) -> str | None:
    if row is column:
        return None
    ratio = ratio_of(column, row).value
    shown = f"{ratio:,.2f}" if ratio >= 0.1 else f"{ratio:.2g}"
    return shown if judge(row, column, standard).winner else _UNCLEAR + shown


def _crossovers(crossovers: Sequence[Crossover], has_workers: bool) -> Section:
    columns = [
        *map(Column, ("Faster below", "Faster above")),
        *(Column(label, format_bytes, is_answer=label == "At about") for label in ("At about", "From", "To")),
        Column("Start-up"),
        Column("Workers", format_count),
    ]
    rows = [
        (*c.names, c.input_bytes, c.low, c.high, "counted" if c.with_startup else "left out", c.workers)
        for c in crossovers
    ]
    shown = len(columns) if has_workers else len(columns) - 1
    return Section("Crossovers", table=Table(columns[:shown], [row[:shown] for row in rows]))
