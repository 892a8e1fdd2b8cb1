"""`python -m benchmarks [AREA ...]` prints Markdown tables for the areas named, or for all."""

import argparse
import os
import platform

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the service has it; before NumPy loads

from benchmarks.harness import area_names, load_area, running_bench
from service.settings import usable_cores

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(area_names()))
areas = parser.parse_args().areas or area_names()
if unknown := set(areas) - set(area_names()):
    parser.error(f"there is no area {', '.join(unknown)}; there are {', '.join(area_names())}")

print(f"Python {platform.python_version()}, {platform.machine()}, {usable_cores()} cores")
with running_bench(areas) as bench:
    for name in areas:
        load_area(name).run(bench)
