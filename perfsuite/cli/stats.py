"""`perfsuite stats`."""

from typing import Annotated

import typer

from perfsuite.cli import options
from perfsuite.cli.output import Output


def stats(
    store: Annotated[
        str, typer.Argument(metavar="STORE", help="A file job store or its stats folder, as a path or a URL.")
    ],
    sort: Annotated[
        str,
        typer.Option(
            metavar="COLUMN",
            help="Order job types by a column, such as max-memory, cpu-efficiency or median-wait.",
        ),
    ] = "total-time",
    reverse: Annotated[bool, typer.Option("--reverse", help="Smallest first, or names from Z to A.")] = False,
    engine: options.Engine = "auto",
    workers: options.Workers = None,
    address: options.Address = None,
    memory_limit: options.MemoryLimit = None,
    format: options.Format = None,
    output: options.OutputPath = None,
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For CSV and Parquet: summaries (the default) or jobs."),
    ] = None,
    skip_bad: options.SkipBad = True,
) -> None:
    """Time, memory and idle cores by job type in a Toil run."""
    import perfsuite

    destination = Output(perfsuite.Stats, format, output, table)
    result = perfsuite.stats(
        store,
        sort=sort,
        reverse=reverse,
        engine=engine,
        workers=workers,
        address=address,
        memory_limit=memory_limit,
        skip_bad=skip_bad,
    )
    destination.write(result)
