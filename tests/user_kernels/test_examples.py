"""The examples' answers, against DuckDB's."""

import pytest

import perfsuite
from perfsuite.testing import check_kernel
from tests.support import ROOT, SAMPLES

EVICTIONS = f"{ROOT / 'examples' / 'evictions.py'}:EvictionRate"
CRASH_LOOPS = f"{ROOT / 'examples' / 'crash_loops.py'}:CrashLoops"
TRACE = SAMPLES / "borg"


def query(sql):
    duckdb = pytest.importorskip("duckdb")
    return duckdb.execute(sql, [str(TRACE / "*.json.gz")]).fetchall()


def test_eviction_rates_match_sql(engine):
    expected = query("""
        select priority::int, count(*) filter (type = '3'), count(*) filter (type = '4')
        from read_json(?) group by 1
    """)
    assert perfsuite.run(EVICTIONS, TRACE, engine) == {
        priority: {"scheduled": scheduled, "evicted": evicted, "rate": evicted / scheduled}
        for priority, scheduled, evicted in expected
    }


def test_crash_loops_match_sql(engine):
    expected = query("""
        with endings as (
            select distinct collection_id || '/' || instance_index as instance,
                time::bigint as t, type::int as kind
            from read_json(?) where type::int between 4 and 8
        ), runs as (
            select *, count(*) filter (kind != 5) over (partition by instance order by t, kind) as run
            from endings
        ), lengths as (select instance, count(*) as failures from runs where kind = 5 group by instance, run)
        select instance, max(failures) from lengths group by 1 order by 2 desc, 1 limit 5
    """)
    assert expected[0][1] > 3
    assert perfsuite.run(CRASH_LOOPS, TRACE, engine) == expected


@pytest.mark.parametrize("kernel", [EVICTIONS, CRASH_LOOPS], ids=["evictions", "crash loops"])
def test_the_examples_keep_the_laws(kernel):
    check_kernel(kernel, inputs=TRACE)
