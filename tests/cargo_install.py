"""For scripts/test-install, which sets TENDLE_BIN to what `cargo install --git` has installed."""

from harness import main_job
from harness.tendle import BINARY, Tendle
from provider.server import Provider


def test_installed_by_cargo_it_does_its_main_job(keyless: Tendle, provider: Provider) -> None:
    main_job.adopt(keyless, BINARY)
    main_job.spend_until_parked(keyless, provider)
    main_job.raise_and_finish(keyless, provider)


def test_it_knows_from_cargos_own_records_that_cargo_updates_it(keyless: Tendle) -> None:
    keyless.environment["TENDLE_RELEASE_URL"] = "http://127.0.0.1:9"
    refused = keyless.attempt("update", "--to", "999.0.0")
    assert refused.returncode == 5
    assert "cargo install --locked --git file://" in refused.stderr
