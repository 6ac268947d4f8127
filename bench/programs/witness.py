"""Fills its memory with objects, and answers each line with what only that memory knows."""

import random
import secrets
import sys
import zlib
from pathlib import Path


def private_mib() -> float:
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) / 1024


def main() -> None:
    token = secrets.token_hex(8)
    batches: list[list[tuple[str, float, dict[str, int]]]] = []
    while private_mib() < int(sys.argv[1]):
        numbers = range(len(batches) * 5000, (len(batches) + 1) * 5000)
        batches.append([(f"record {n} of {token}", random.random(), {"id": n}) for n in numbers])
    for line in sys.stdin:
        checksum = 0
        for batch in batches:
            text = "".join(name for name, _, _ in batch)
            total = sum(weight * fields["id"] for _, weight, fields in batch)
            checksum = zlib.crc32(f"{text}{total}".encode(), checksum)
        print(f"{line.strip()} is answered by {token}-{checksum}", flush=True)


main()
