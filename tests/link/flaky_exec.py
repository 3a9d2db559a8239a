"""Stands for `kubectl exec` on a bad network: FOLDER COMMAND...

Each run adds its number to FOLDER/runs. Files in FOLDER say what goes wrong: `away` refuses the connection, `cuts` ends
it after a seeded number of bytes, and `mute-N` makes run N swallow everything and close nothing.
"""

import os
import random
import subprocess
import sys
import threading

folder, *command = sys.argv[1:]
with open(f"{folder}/runs", "a+") as runs:
    runs.seek(0)
    run = len(runs.readlines())
    runs.write(f"{os.getpid()}\n")
if os.path.exists(f"{folder}/away"):
    sys.exit("The connection to the server was refused")
far = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)


def carry(source, sink):
    left = random.Random(2 * run + source).randrange(600_000) if os.path.exists(f"{folder}/cuts") else 1 << 60
    try:
        while left and (data := os.read(source, min(left, 1 << 16))):
            left -= len(data)
            while data and not os.path.exists(f"{folder}/mute-{run}"):
                data = data[os.write(sink, data) :]
    finally:
        os._exit(1)


threading.Thread(target=carry, args=(0, far.stdin.fileno())).start()
carry(far.stdout.fileno(), 1)
