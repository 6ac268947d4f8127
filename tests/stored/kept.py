"""What is kept of a version, in a folder of its name."""

from pathlib import Path

FOLDER = Path(__file__).parent
# The state directory, and the repository that its sessions came from.
DIRECTORIES = "directories.tar.gz"
BACKUP = "state.backup"
# What that version answered to commands that only look.
ANSWERS = "answers.json"

# The folder in which it was made. It need not exist where it is opened.
MADE_IN = Path("/tmp/tendle-stored")
# Both are stored, and free in the tests' own network.
PROVIDER_PORT = 7001
SERVER_PORT = 7002


def versions() -> list[str]:
    return sorted(it.parent.name for it in FOLDER.glob(f"*/{DIRECTORIES}"))
