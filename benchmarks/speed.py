"""Time LineLens, alone and beside its peers. `make bench` installs the peers and runs all parts.

python benchmarks/speed.py [small] [large] [cores] [servers] [superpixels] [published] [line] [soak] [plc]
"""

import sys

from endurance import line, soak
from methods import large, small
from plc import plc
from rivals import published, servers, superpixels
from scaling import cores

if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, cores, servers, superpixels, published, line, soak, plc)}
    for name in sys.argv[1:] or parts:
        parts[name]()
