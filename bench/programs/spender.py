"""Prints a line, then notes the time until it is frozen.

Takes a file of 16 bytes and the line. The file gets two monotonic times in nanoseconds: just before
the line was written, and the last at which this program ran.
"""

import mmap
import os
import sys
import time


def main() -> None:
    path, line = sys.argv[1:]
    with open(path, "r+b") as file:
        times = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    # Takes the page fault now, and lets the commands that start and await this program settle.
    times[0] = 0
    time.sleep(0.1)
    times[0] = times[1] = time.monotonic_ns()
    os.write(sys.stdout.fileno(), line.encode())
    while True:
        times[1] = time.monotonic_ns()


if __name__ == "__main__":
    main()
