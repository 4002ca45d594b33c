"""A Spark standalone cluster on loopback: a master, two workers of one core, and a session."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

from harness import CHECKOUT

# Short-lived JVMs spend most of their time in the optimising compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@contextmanager
def spark_cluster(tailrace):
    """Its programs' files and output go to the folder of `tailrace`, which also ends them."""
    folder, home = tailrace.folder, Path(pyspark.__file__).parent
    tailrace.file(
        "conf/log4j2.properties",
        "rootLogger.level = warn\nrootLogger.appenderRef.out.ref = out\n"
        "appender.out.type = Console\nappender.out.name = out\nappender.out.target = SYSTEM_ERR\n"
        "logger.deploy.name = org.apache.spark.deploy\nlogger.deploy.level = info\n",
    )
    env = {
        "SPARK_HOME": str(home),
        "SPARK_CONF_DIR": str(folder / "conf"),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder / "scratch"),
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(CHECKOUT / "python"),
    }

    def start(role, *arguments):
        return tailrace.start(
            f"org.apache.spark.deploy.{role.lower()}.{role}",
            *("--host", "127.0.0.1", "--port", 0, "--webui-port", 0, *arguments),
            program=home / "bin/spark-class",
            env=env,
        )

    master = start("Master")
    master.wait_for_output("ALIVE")
    url = re.search(r"spark://127\.0\.0\.1:\d+", master.output())[0]
    workers = [
        start("Worker", "--cores", 1, "--memory", "1g", "--work-dir", folder / name, url)
        for name in ("first", "second")
    ]
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        session = SparkSession.builder.master(url).config(map=settings).getOrCreate()
        try:
            yield session
        finally:
            session.stop()
            # A worker that is killed would leave its executor behind.
            for worker in workers:
                worker.process.terminate()
                worker.process.wait()
