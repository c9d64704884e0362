"""Real engines on loopback. Each turns a Polars frame into one of its own tables."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import count
from pathlib import Path

import polars as pl
import pytest

PASSWORD = "s3cr3t-pa55"
_names = (f"table_{number}" for number in count())

# These JVMs are too short-lived for the optimising compiler or a parallel collector to pay off.
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:+UseSerialGC -Xmn200m"
# With TEST_SPARK_CLUSTER set, the executors are separate processes and queries run as by default.
SPARK_CLUSTER = {"spark.master": "local-cluster[2,1,1024]"}
# Otherwise Spark goes without the work that only repays itself on many rows: compiling each query
# to Java, planning it again after each stage, compressing, and describing it for the web UI.
SPARK_LOCAL = {
    "spark.master": "local[2]",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.artifact.isolation.enabled": "false",
}


def arrow(frame):
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(autouse=True)
def _engines_own_deprecations():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"ibis|pyspark|py4j|sqlglot")
        warnings.filterwarnings("ignore", category=ResourceWarning)
        yield


@pytest.fixture(scope="session")
def duckdb():
    with pytest.importorskip("duckdb").connect() as connection:
        yield lambda frame: connection.from_arrow(arrow(frame))


@pytest.fixture(scope="session")
def postgres_url():
    pytest.importorskip("psycopg")
    found = [*map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL's initdb is not installed")
    programs = Path(found[0]).parent
    # The server refuses to run as root, and that user can't enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        run(
            "initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N"
        )
        settings = f"-p {port} -k {folder} -c listen_addresses=127.0.0.1 -c fsync=off -c jit=off"
        run("pg_ctl", "-o", settings, "-l", "log", "-w", "start")
        yield f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def postgres(postgres_url):
    connection = pytest.importorskip("ibis").connect(postgres_url)
    yield lambda frame, name=None: connection.create_table(name or next(_names), arrow(frame))
    connection.disconnect()


@pytest.fixture(scope="session")
def mysql_url():
    """Start MariaDB, or the MySQL server whose program TEST_MYSQLD names."""
    driver = pytest.importorskip("MySQLdb")
    mysqld = os.environ.get("TEST_MYSQLD")
    server = mysqld or shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not server:
        pytest.skip("MariaDB's server is not installed")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        # A server that starts deletes every temporary table in its `tmpdir`, even those of others.
        shared = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        shared += ["--user=root"] if os.geteuid() == 0 else []
        if mysqld:
            install = [mysqld, *shared, "--initialize-insecure"]
        else:
            install = ["mariadb-install-db", *shared, "--skip-test-db"]
        subprocess.run(install, check=True)
        # The database's own character set lacks most characters, and its collation ignores case.
        Path(folder, "start.sql").write_text(
            "create database shop character set latin1;\n"
            f"create user tester@'127.0.0.1' identified by '{PASSWORD}';\n"
            "grant all on *.* to tester@'127.0.0.1';\n"
            f"create user reader@'127.0.0.1' identified by '{PASSWORD}';\n"
            "grant select on shop.* to reader@'127.0.0.1';\n"
        )
        settings = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
        settings += [f"--init-file={folder}/start.sql", f"--log-error={folder}/log"]
        settings += ["--loose-mysqlx=off", "--skip-name-resolve", "--skip-log-bin"]
        settings += ["--innodb-flush-log-at-trx-commit=0", "--default-time-zone=+05:00"]
        with subprocess.Popen([server, *shared, *settings], stderr=subprocess.DEVNULL) as process:
            try:
                deadline = time.monotonic() + 60
                while not _answers(driver, port):
                    is_starting = process.poll() is None and time.monotonic() < deadline
                    assert is_starting, Path(folder, "log").read_text()
                    time.sleep(0.05)
                yield f"mysql://tester:{PASSWORD}@127.0.0.1:{port}/shop"
            finally:
                process.kill()


def _answers(driver, port):
    try:
        driver.connect("127.0.0.1", "reader", PASSWORD, "shop", port=port).close()
    except driver.OperationalError:
        return False
    return True


def as_in_mysql(frame):
    """Return the rows as MySQL can hold them. It has no NaN, infinity, booleans or arrays."""
    floats = pl.col(pl.Float64)
    frame = frame.with_columns(pl.when(floats.is_finite()).then(floats)).cast({pl.Boolean: pl.Int8})
    return frame.with_columns(
        pl.col(name).cast(pl.List(pl.String)).list.join(",")
        for name, dtype in frame.schema.items()
        if dtype == pl.List
    )


@pytest.fixture(scope="session")
def mysql(mysql_url):
    from clusterreport.sources.sql.ibis_connections import connect

    connection = connect(mysql_url)

    def create(frame, name=None):
        frame, name = as_in_mysql(frame), name or next(_names)
        types = {pl.String: "text character set utf8mb4", pl.Float64: "double", pl.Date: "date"}
        types |= {pl.Int8: "boolean", pl.Decimal: "decimal(30)"}
        columns = ", ".join(
            f"`{column.replace('`', '``')}` {types.get(dtype.base_type(), 'bigint')}"
            for column, dtype in frame.schema.items()
        )
        with connection.begin() as cursor:
            cursor.execute(f"create table `{name}` ({columns})")
            marks = ", ".join(["%s"] * frame.width)
            cursor.executemany(f"insert into `{name}` values ({marks})", frame.rows())
        return connection.table(name)

    yield create
    connection.disconnect()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    folder = tmp_path_factory.mktemp("spark")
    # Workers keep their files under SPARK_HOME, so give them one that isn't in site-packages.
    for part in ("bin", "jars", "python"):
        (folder / part).symlink_to(Path(pyspark.__file__).parent / part)
    (folder / "RELEASE").touch()
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        patch.setenv("SPARK_HOME", str(folder))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            **(SPARK_CLUSTER if os.environ.get("TEST_SPARK_CLUSTER") else SPARK_LOCAL),
            "spark.driver.extraJavaOptions": JVM_OPTIONS,
            "spark.executor.extraJavaOptions": JVM_OPTIONS,
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
        }
        session = (
            pytest.importorskip("pyspark.sql")
            .SparkSession.builder.config(map=settings)
            .getOrCreate()
        )
    yield lambda frame: session.createDataFrame(arrow(frame)).repartition(2)
    session.stop()


@pytest.fixture(params=["duckdb", "postgres", "mysql", "spark"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def local(request, remote):
    """Return a function that gives the rows that `remote` would hold of a frame."""
    is_mysql = request.node.callspec.params["remote"] == "mysql"
    return as_in_mysql if is_mysql else lambda frame: frame


with_arrays = pytest.mark.parametrize("remote", ["duckdb", "postgres", "spark"], indirect=True)
