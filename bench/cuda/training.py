"""Times training steps on a GPU, of one source built against Rushlight and against libtorch."""

import tempfile
from dataclasses import replace
from pathlib import Path

from bench.cuda.timing import begin, parser_for
from bench.libraries import find_libtorch
from bench.report import BUILD, Table
from bench.training.__main__ import SOURCE, STEPS_PER_TURN, compare

STEPS = 30
ROUNDS = 5
THREADS = 2


def main() -> None:
    parser = parser_for("training", __doc__)
    parser.add_argument("workloads", nargs="*", default=STEPS_PER_TURN, help="all by default")
    options = parser.parse_args()

    begin(options.device)
    libtorch = find_libtorch()
    # The program names nothing in this library, which brings in the CUDA kernels.
    whole = libtorch.files[0].with_name("libtorch.so")
    flags = [*libtorch.flags, "-Wl,--no-as-needed"]
    libtorch = replace(libtorch, flags=flags, files=[*libtorch.files, whole])
    with tempfile.TemporaryDirectory() as folder:
        programs = [BUILD / "bin" / SOURCE.stem, libtorch.build(SOURCE, Path(folder))]
        table = Table(["step", "Rushlight (ms)", "libtorch (ms)", "libtorch / Rushlight"])
        for workload in options.workloads:
            cells = compare(programs, workload, THREADS, ROUNDS, options.device, STEPS)
            # The others give the host's memory.
            table.row(workload, *cells[:3])


if __name__ == "__main__":
    main()
