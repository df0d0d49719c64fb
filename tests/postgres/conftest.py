import pytest

from handrail.model.verdicts import UserError
from handrail.policy.postgres import Postgres
from handrail.postgres.checks.all_checks import CHECKS
from handrail.postgres.run import examine, loaded
from handrail.postgres.server import empty_database


@pytest.fixture(scope="session", autouse=True)
def server():
    try:
        with empty_database(None) as dsn:
            yield dsn
    except UserError as error:
        if "were not found" not in str(error):
            raise
        pytest.skip("Postgres's server programs are not installed")


@pytest.fixture
def check(server, tmp_path_factory):
    """All checks on some migrations, in a database of their own."""

    def run(*migrations, **settings):
        folder = tmp_path_factory.mktemp("db")
        for number, text in enumerate(migrations, 1):
            (folder / f"{number}.sql").write_bytes(text if isinstance(text, bytes) else text.encode())
        if "seed" in settings:
            (folder / "seed").write_text(settings["seed"])
            settings["seed"] = "seed"
        settings = Postgres(**{"migrations": "*.sql", "preset": "supabase", **settings}).model_dump()
        with loaded(folder, settings, server, print) as database, database.bench() as bench:
            return examine(bench, list(CHECKS), print)

    return run
