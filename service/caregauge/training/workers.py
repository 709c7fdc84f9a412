"""Where trainers' parallel work runs: on this machine's cores, or on a Dask cluster."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from caregauge.errors import CareGaugeError

_CONNECT_SECONDS = 10


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    if scheduler is None:
        # Ctrl-C reaches the workers too, which would each print a traceback. This process ends them.
        ignore_ctrl_c = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        with parallel_config("loky", n_jobs=jobs or -1, **ignore_ctrl_c):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise CareGaugeError("--scheduler needs the `dask` extra: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise CareGaugeError(f"Cannot reach the Dask scheduler: {error}") from None
    with client, parallel_config(backend="dask", n_jobs=jobs or -1):
        yield
