"""One policy for all of a user's projects."""

import pytest

from support.scratch import for_user, passed

RULE = '[rule.no-deploy]\ncommand = "{0} deploy"\nmessage = "No."\nblocks = "{0} deploy"\nallows = "{0} status"\n'


@pytest.fixture
def users(repo):
    return lambda text: repo.write(repo.home / ".config/handrail/handrail.toml", text)


def test_rules_add_even_under_one_name(repo, users):
    users(RULE.format("fly"))
    assert repo.before_shell("fly deploy").returncode == 2
    repo.policy(RULE.format("vercel"))
    assert [repo.before_shell(f"{name} deploy").returncode for name in ("fly", "vercel", "other")] == [2, 2, 0]


def test_protected_paths_add_and_no_exception_crosses_over(repo, users):
    users('[protect]\npaths = ["*.lock", "!open.lock", "!.env"]\n')
    repo.write(".env", "A=1")
    assert [repo.before_write(name, "").returncode for name in ("a.lock", ".env", "open.lock", "b/.env")] == [
        2,
        2,
        0,
        0,
    ]
    repo.policy('[protect]\npaths = ["open.*", "!a.lock"]\n')
    assert [repo.before_write(name, "").returncode for name in ("a.lock", ".env", "open.lock")] == [2, 0, 2]


def test_the_projects_other_keys_win(repo, users):
    users('[destructive]\nmode = "block"\npacks = ["cloud"]\n')
    assert repo.before_shell("git push -f").returncode == 2
    repo.policy('[destructive]\nmode = "ask"\n')
    assert '"ask"' in repo.before_shell("git push -f").stdout and passed(repo.before_shell("terraform destroy"))


def test_it_is_found_by_xdg(repo):
    repo.env["XDG_CONFIG_HOME"] = str(repo.home / "settings")
    repo.write(repo.home / "settings/handrail/handrail.toml", "\ufeff" + RULE.format("fly").replace("\n", "\r\n"))
    assert repo.before_shell("fly deploy").returncode == 2


def test_a_fault_in_it_names_it_and_costs_nothing_else(repo, users):
    repo.policy(RULE.format("vercel"))
    path = users(RULE.format("fly"))
    assert repo.before_shell("fly deploy").returncode == 2
    users("[protect\n")
    assert f"{path}, line 1: not valid TOML" in for_user(repo.before_shell("true"))
    assert [repo.before_shell(f"{name} deploy").returncode for name in ("fly", "vercel")] == [2, 2]
    assert str(path) in repo.handrail("doctor").stdout


def test_tamper_guards_it(repo, session, users):
    path = users(RULE.format("fly"))
    session.start()
    assert "the former policy stays in force" in repo.around(f"rm {path}").stderr
    assert repo.before_shell("fly deploy").returncode == 2
    assert repo.handrail("restore").returncode == 0
    assert path.read_text() == RULE.format("fly") and passed(repo.before_shell("true"))
    assert '"ask"' in repo.before_shell("echo > ~/.config/handrail/handrail.toml").stdout


def test_explain_and_doctor_say_which_file_a_setting_came_from(repo, users):
    path = users(RULE.format("fly") + '[secrets]\nmode = "warn"\n')
    repo.policy('[secrets]\nmode = "off"\n')
    explained = repo.handrail("explain", "fly deploy").stdout
    assert f"rule.no-deploy is set in {path}" in explained and "secrets.mode is set in handrail.toml" in explained
    told = repo.handrail("doctor").stdout
    assert f"{path} sets rule.no-deploy" in told and "overrides secrets.mode" in told


@pytest.mark.slow
def test_init_leaves_its_keys_to_it_and_proves_its_rules_and_paths(repo, users):
    users(RULE.format("fly") + '[retry_loop]\nmode = "off"\n[protect]\npaths = ["*.lock"]\n')
    done = repo.handrail("init")
    assert (
        done.returncode == 0 and "proven   rule.no-deploy" in done.stdout and "proven   retry_loop" not in done.stdout
    )
    assert "writing x.lock" in repo.handrail("prove", "protect", "--json").stdout
