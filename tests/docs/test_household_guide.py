"""The guide's walk through Household prints what the guide shows."""

import gzip
import re
import subprocess
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "parameters.md"
STEP = re.compile(r"^```sql household\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def test_each_step_prints_what_the_guide_shows(shared_data, server, dsn, db):
    with gzip.open(shared_data / "household_power.csv.gz") as file:
        time, *measures = file.readline().decode().strip().split(",")
        db.execute(f"CREATE UNLOGGED TABLE power ({time} timestamp, {' float8, '.join(measures)} float8)")
        with db.cursor().copy("COPY power FROM STDIN (FORMAT csv)") as copy:
            while block := file.read(1 << 20):
                copy.write(block)

    steps = STEP.findall(GUIDE.read_text())
    assert len(steps) == 5
    for statements, shown in steps:
        psql = [server.bin / "psql", dsn, "-Xq", "-v", "ON_ERROR_STOP=1", "-P", "footer=off"]
        printed = subprocess.run(psql, input=statements, capture_output=True, text=True, check=True).stdout
        assert printed.split() == shown.split(), printed
