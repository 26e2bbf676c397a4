"""Command lines for jobs that stay on this machine, under Open MPI."""

import os

TRANSPORTS = {"shared": "self,vader", "tcp": "self,tcp"}


def mpirun(ranks: int, *command: object, via: str = "shared") -> list[str]:
    settings = {
        "pml": "ob1",
        "btl": TRANSPORTS[via],
        "btl_tcp_if_include": "lo",
        "oob_tcp_if_include": "lo",
    }
    options = [word for name, value in settings.items() for word in ("--mca", name, value)]
    if os.geteuid() == 0:
        options.append("--allow-run-as-root")
    return ["mpirun", "-np", str(ranks), "--oversubscribe", *options, *map(str, command)]
