"""The small tables that are sent to an Ibis backend, and what is left of them afterwards."""

import gc
import sys
from types import ModuleType
from unittest.mock import MagicMock

import polars as pl
import pytest

import clusterreport as cr
from tests.engines.sql.test_engines import assert_same, customers

ibis_uploads = pytest.importorskip("clusterreport.sources.sql.ibis_uploads")
ibis_connections = pytest.importorskip("clusterreport.sources.sql.ibis_connections")
warehouse = pytest.importorskip("tests.engines.sql.warehouses").warehouse

pytestmark = pytest.mark.slow

ROWS = customers(20).select("id", "a")
WITH_TRUTH = {"pred": "a", "id": "id", "truth": "t", "truth_data": customers(20).select("id", "t")}


def exists(backend, name):
    try:
        with backend._safe_raw_sql(f"select * from {name}"):
            return True
    except Exception as error:
        assert "exist" in str(error)
        return False


@pytest.mark.parametrize("remote", ["postgres", "mysql"], indirect=True)
def test_an_upload_is_dropped_once_no_result_needs_it(remote):
    table = remote(ROWS)
    backend, earlier = table.get_backend(), set(ibis_uploads._uploads)
    result = cr.evaluate(table, **WITH_TRUTH)
    (name,) = set(ibis_uploads._uploads) - earlier
    cr.evaluate(table, pred="a")
    assert exists(backend, name) and result.records.height == 20
    del result
    gc.collect()
    cr.evaluate(table, pred="a")
    assert not exists(backend, name)


def test_sql_server_gets_temporary_tables_and_they_are_dropped_at_exit():
    backend = warehouse("mssql")
    result = cr.evaluate(backend.table_of(ROWS), **WITH_TRUTH)
    (table,) = backend._memtables
    assert table.name.startswith("#") and result.scores.height and not backend.statements
    ibis_uploads.drop_all()
    assert backend.statements == [f"drop table if exists [{table.name}]"]


def test_where_there_are_no_temporary_tables_nothing_is_uploaded(monkeypatch):
    backend = warehouse("trino")
    table = backend.table_of(ROWS)
    result = cr.evaluate(table, **WITH_TRUTH)
    assert_same(result, cr.evaluate(ROWS, **WITH_TRUTH))
    assert not backend._memtables
    monkeypatch.setattr(ibis_uploads, "MAX_INLINED_ROWS", 3)
    with pytest.raises(cr.InputError, match="at most 3 labels"):
        cr.evaluate(table, **WITH_TRUTH)


def test_databricks_gets_a_volume_only_for_a_large_upload(monkeypatch):
    driver = ModuleType("databricks")
    driver.sql = MagicMock()
    monkeypatch.setitem(sys.modules, "databricks", driver)
    monkeypatch.setitem(sys.modules, "databricks.sql", driver.sql)
    cursor = driver.sql.connect.return_value.cursor.return_value
    cursor.__enter__.return_value = cursor
    cursor.execute.return_value = cursor
    cursor.fetchall.return_value = [("main",)]

    def volumes():
        return [call for call in cursor.execute.call_args_list if "CREATE VOLUME" in call.args[0]]

    backend = ibis_connections.connect("databricks://?server_hostname=127.0.0.1&schema=marts")
    assert driver.sql.connect.call_args.kwargs["schema"] == "marts"
    for rows, wanted in (
        (ibis_uploads.MAX_INLINED_ROWS, 0),
        (ibis_uploads.MAX_INLINED_ROWS + 1, 1),
    ):
        backend._run_pre_execute_hooks(
            ibis_uploads.upload(pl.select(id=pl.int_range(rows)), backend)
        )
        assert len(volumes()) == wanted


def test_a_duckdb_connection_that_reads_no_python_variable_is_named_as_the_cause():
    with pytest.importorskip("duckdb").connect() as connection:
        table = connection.from_arrow(ROWS.to_arrow())
        connection.execute("set python_enable_replacements = false")
        with pytest.raises(cr.InputError, match="SET python_enable_replacements = true"):
            cr.evaluate(table, **WITH_TRUTH)
        connection.execute("SET python_enable_replacements = true")
        assert cr.evaluate(table, **WITH_TRUTH).records.height == 20


def test_a_query_that_is_too_deep_for_ibis_is_refused_with_the_way_round():
    backend = pytest.importorskip("ibis").duckdb.connect()
    backend.con.from_arrow(ROWS.to_arrow()).create("t")
    table = backend.table("t")
    for _ in range(150):
        table = table.distinct().limit(100)
    with pytest.raises(cr.InputError, match=r"nested too deeply.*Evaluate fewer at a time"):
        cr.evaluate(table, pred="a")
