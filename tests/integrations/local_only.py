"""`python local_only.py SCRIPT ...` runs a script, and ends it before it asks for another host."""

import os
import runpy
import sys
import traceback
from pathlib import Path

LOCAL = {None, "", "localhost", "127.0.0.1", "::1"}


def watch(event, arguments):
    host = None
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if (host.decode() if isinstance(host, bytes) else host) not in LOCAL:
        traceback.print_stack()
        print(f"it asked for {host}", file=sys.stderr, flush=True)
        os._exit(1)  # a library would swallow an exception


sys.addaudithook(watch)
del sys.argv[0]
sys.path[0] = str(Path(sys.argv[0]).parent)
runpy.run_path(sys.argv[0], run_name="__main__")
