"""How fast sessions are started, listed, restarted and metered, beside pm2 and supervisord."""

from importlib.metadata import version

from ... import report
from ...options import Options
from ...supervisors import pm2
from . import crashes, fleet, usage_lines


def run(options: Options) -> None:
    report.text("## Supervision")
    report.text(f"Beside pm2 {pm2.version()} and supervisord {version('supervisor')}.")
    report.targets(
        *fleet.beside_peers(options),
        crashes.measure(),
        fleet.large(),
        usage_lines.intake(options),
        *usage_lines.freeze(),
    )
