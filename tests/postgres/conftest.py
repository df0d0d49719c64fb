import pytest

from handrail.model.settings import Postgres
from handrail.model.verdicts import UserError
from handrail.policy.schema import model_of, to_table
from handrail.postgres.checks.all_checks import CHECKS
from handrail.postgres.run import examine, loaded
from handrail.postgres.server import empty_database
from handrail.service.context import process_environment


@pytest.fixture(scope="session", autouse=True)
def server():
    try:
        with empty_database(None, process_environment()) as dsn:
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
        defaults = {"migrations": "*.sql", "preset": "supabase", "default_grants": False}
        written = model_of(Postgres).model_validate(defaults | settings)
        with (
            loaded(folder, to_table(Postgres, written), server, process_environment(), print) as database,
            database.bench() as bench,
        ):
            return examine(bench, list(CHECKS), print)

    return run
