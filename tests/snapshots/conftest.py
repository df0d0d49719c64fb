import pytest

from support.sessions import Session


@pytest.fixture
def session(repo):
    """It has not started yet, so whatever a test does first is a person's work."""
    (temp := repo.home / "tmp").mkdir()
    repo.env["TMPDIR"] = str(temp)
    repo.policy("")
    repo.write(".gitignore", "build/\nnode_modules/\n*.sqlite\n.env\n")
    repo.write("src/app.py", "one\n")
    repo.write("src/other.py", "other\n")
    repo.commit()
    return Session(repo)
