"""Time LineLens, alone and beside its peers, and print Markdown tables. `make bench` installs the peers and runs this.

    python benchmarks/speed.py [PART...]

The parts are listed below. `plc` and `soak` run only when they are named.

| Variable | Sets |
|---|---|
| LONGER | how many times as long each measurement runs; above 1, a few slow rows are added |
| DATA | the folder of public sets, ../shared/data by default; without it, parts and photographs are generated |
| PEERS | the folder of the peers' environments |
| BENCH_PORT | the first of three free ports |
"""

import signal
import sys
import time
import traceback

from endurance import line, soak
from features import batches, options
from linelens.memory import keep_freed
from methods import large, small
from plc import plc
from rivals import detectors, litserve, patchcore, superpixels
from scaling import cores

# LineLens alone goes first, so that no comparison includes the compiling of a kernel.
USUAL = (small, large, options, batches, detectors, patchcore, litserve, superpixels, cores, line)
PARTS = {part.__name__: part for part in (*USUAL, plc, soak)}


def main(names: list[str]) -> str | None:
    """What went wrong, if anything. A part that fails does not stop the others."""
    if unknown := set(names) - set(PARTS):
        return f"There is no part {', '.join(unknown)}. Choose among {', '.join(PARTS)}."
    keep_freed()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its servers are stopped too.
    failed = []
    for name in names or [part.__name__ for part in USUAL]:
        began = time.perf_counter()
        try:
            PARTS[name]()
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"[{name}: {time.perf_counter() - began:.0f} s]", file=sys.stderr)
    return f"Failed: {', '.join(failed)}." if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
