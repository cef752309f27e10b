"""A Ray that stays on this machine."""

import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from unittest import mock

from addams_env.support.extras import import_extra

_OBJECT_STORE_BYTES = 500_000_000
# A process keeps its first token, and the one that Ray makes would vanish with the scratch home.
_TOKEN = secrets.token_hex(32)


@contextmanager
def local_ray(cpus: int) -> Iterator[ModuleType]:
    """Run Ray on this machine alone, with `cpus` cores, for the length of a `with` block.

    It listens only on loopback, has no dashboard, and sends no usage reports. The block gets the
    `ray` module.

    Even with usage reports off, a plain `ray.init()` asks cloud metadata services where it is
    running, unless it finds a cluster file in the home folder. So the block has a scratch home.
    """
    ray = import_extra("ray", "ray")
    with tempfile.TemporaryDirectory(prefix="addams-ray-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),  # workers still find `pip install --user` ones
            "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: loopback, on any system
        }
        with (
            mock.patch.dict(os.environ, settings),
            # This process read that last setting when it imported Ray.
            mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        ):
            ray.init(
                address="local",
                num_cpus=cpus,
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
            )
            try:
                yield ray
            finally:
                ray.shutdown()
