"""Run exported SQL on Spark or MySQL, and compare every row's leaf with the tree's own.

    python benchmarks/engines.py spark                  # needs pyspark and Java
    python benchmarks/engines.py mysql --mysqld PATH    # needs pymysql and a MySQL server program

Spark runs in local mode on loopback with its default heap. MySQL is started in a temporary folder, on a socket there.
"""

import argparse
import contextlib
import datetime
import getpass
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import secateur as sc

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.exporters.engines import records, sql_type
from tests.exporters.trees import chain, grow, long_order, random_case, with_surrogates

SPARK_TYPES = {"FLOAT8": "DOUBLE", "TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP"}
MYSQL_TYPES = {"FLOAT8": "DOUBLE", "TIMESTAMP": "DATETIME(6)", "TIMESTAMPTZ": "TIMESTAMP(6) NULL", "TIME": "TIME(6)"}


def telling_apart(values):
    """A tree with a leaf for each value, and those values."""
    frame = pd.DataFrame({"x": values})
    return grow(frame.assign(y=np.arange(len(frame))), sc.Regression("y"), ["x"]), frame


def cases():
    """A title, a tree and rows; and whether the rows are text that the SQL must refuse."""
    yield "263 leaves with surrogates", *with_surrogates(263), False
    yield "An ordered column of 3,000 levels", *long_order(3000), False
    yield "A chain 1,100 deep", *chain(1100), False
    start = pd.Timestamp("2024-03-31 00:59:59", tz="UTC")
    for title, steps in [(".25 s and .75 s", [250_000, 750_000]), ("a microsecond apart", range(999_990, 1_000_010))]:
        yield f"Zoned times, {title}", *telling_apart(start + pd.to_timedelta(list(steps), "us")), False
    yield "Zoned times in 1971", *telling_apart(pd.to_datetime([4e13 + 1, 4e13 + 5e5], unit="us", utc=True)), False
    tree, frame = random_case("regression", "learn")
    # Neither database has all of these: times of day, infinity, and zoned times before 1970.
    frame = frame.drop(columns=["clock", "edge", "instant"]).replace([np.inf, -np.inf], np.nan)
    noise = np.random.default_rng(0).normal(size=len(frame))
    tree = grow(frame.assign(y=noise)[:80], sc.Regression("y"), missing="surrogates", categorical=["code"])
    yield "Columns of each kind, awkward labels", tree, frame, False
    tree, _ = telling_apart(["North", "South", "Évian", "a", "A", None])
    labels = ["NORTH ", " south", "ÉVIAN", "Evian", "a ", "A", "", None]
    yield "Labels in another case, or padded", tree, pd.DataFrame({"x": labels}), False
    tree, text = telling_apart(["4.500,25", "12,5", "900"])
    yield "Decimal commas, typed", tree, pd.DataFrame({"x": [4500.25, 12.5, 900, None]}), False
    yield "Decimal commas, as text (NULL)", tree, text, True
    tree, text = telling_apart(["13/02/2024", "01/03/2024", "03/01/2024"])
    yield "Day-first dates, typed", tree, pd.DataFrame({"x": pd.to_datetime(text["x"], dayfirst=True)}), False
    yield "Day-first dates, as text (NULL)", tree, text, True


def definitions(frame, types):
    return ", ".join(
        ["place INT"]
        + [f"`{name.replace('`', '``')}` {types.get(sql_type(x), sql_type(x))}" for name, x in frame.items()]
    )


@contextlib.contextmanager
def spark(_):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    from pyspark.sql import SparkSession

    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.driver.host": "127.0.0.1"}
    settings["spark.sql.session.timeZone"] = "Asia/Kolkata"
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")

        def run(sql, frame):
            rows = [(place, *row) for place, row in enumerate(records(frame))]
            session.createDataFrame(rows, definitions(frame, SPARK_TYPES)).createOrReplaceTempView("scored")
            return [leaf for _, leaf in sorted(session.sql(f"SELECT place, {sql} AS leaf FROM scored").collect())]

        yield f"Spark {session.version}", run


def mysql_value(value):
    """MySQL has no NaN, and the driver would drop a time's zone."""
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.isoformat(" ")
    return None if value != value else value


@contextlib.contextmanager
def mysql(options):
    import pymysql

    with tempfile.TemporaryDirectory() as folder:
        command = [options.mysqld, "--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        socket = Path(folder, "socket")
        command += [f"--socket={socket}", "--skip-networking", "--mysqlx=OFF"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not socket.exists():
                    time.sleep(0.2)
                with pymysql.connect(unix_socket=str(socket), user="root", charset="utf8mb4") as connection:
                    cursor = connection.cursor()
                    for statement in ("CREATE DATABASE bench", "USE bench", "SET time_zone = '+05:30'"):
                        cursor.execute(statement)

                    def run(sql, frame):
                        cursor.execute("DROP TABLE IF EXISTS scored")
                        cursor.execute(f"CREATE TABLE scored ({definitions(frame, MYSQL_TYPES)})")
                        rows = [(place, *map(mysql_value, row)) for place, row in enumerate(records(frame))]
                        cursor.executemany(f"INSERT INTO scored VALUES (%s{', %s' * frame.shape[1]})", rows)
                        cursor.execute(f"SELECT {sql} FROM scored ORDER BY place")
                        return [leaf for (leaf,) in cursor.fetchall()]

                    yield f"MySQL {connection.get_server_info()}", run
            finally:
                server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dialect", choices=["spark", "mysql"])
    parser.add_argument("--mysqld", default="mysqld", help="the MySQL server program")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sc.SecateurWarning)
    failures = 0
    with {"spark": spark, "mysql": mysql}[options.dialect](options) as (version, run):
        print(f"| On {version} | Leaves | SQL, kB | Rows | Rows that differ | Seconds |\n|---|---|---|---|---|---|")
        for title, tree, frame, refused in cases():
            sql = sc.to_sql(tree, options.dialect, "leaf")
            expected = [None] * len(frame) if refused else tree.apply(frame).tolist()
            began = time.perf_counter()
            found = run(sql, frame)
            seconds = time.perf_counter() - began
            differ = sum(one != other for one, other in zip(found, expected, strict=True))
            failures += differ
            size = len(sql.encode()) / 1000
            print(
                f"| {title} | {tree.n_leaves:,} | {size:,.1f} | {len(frame):,} | {differ} | {seconds:.1f} |", flush=True
            )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
