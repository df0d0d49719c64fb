"""The agent may use a secret, and need not see it."""

import hashlib
import json
import secrets as random
import sys

import pytest

from handrail.masking.secrecy import secret_parts
from support.scratch import for_model, for_user, github_token, guards_that_object, passed
from support.sessions import is_stopped

KEY, PASSWORD = (hashlib.sha256(name).hexdigest()[:size] for name, size in ((b"key", 32), (b"password", 14)))
MARK = "[handrail-masked:BILLING_KEY]"
ENV = f"BILLING_KEY={KEY}\nDATABASE_URL=postgres://app:{PASSWORD}@db.internal/shop\nPORT=3000\n"


@pytest.fixture(autouse=True)
def env_file(repo):
    repo.write(".gitignore", ".env\n")
    repo.commit()
    repo.write(".env", ENV)


def after(repo, output, command="./serve"):
    return repo.hook("PostToolUse.bash_ok", tool_input={"command": command}, tool_response={"stdout": output})


def seen(repo, output, command="./serve"):
    reply = json.loads(after(repo, output, command).stdout or "{}")
    assert "internal error" not in reply.get("systemMessage", "")
    return reply.get("hookSpecificOutput", {}).get("updatedToolOutput", {"stdout": output})["stdout"]


def stored(repo):
    files = (path for path in repo.state.rglob("*") if path.is_file() and path.suffix in (".json", ".sqlite3", ""))
    return b"".join(path.read_bytes() for path in files if not {"backups", "snapshots"} & set(path.parts)).decode(
        "latin1"
    )


def test_only_the_secret_parts_of_an_env_file_are_replaced(repo):
    expected = f"BILLING_KEY={MARK}\nDATABASE_URL=postgres://app:[handrail-masked:DATABASE_URL]@db.internal/shop\n"
    assert seen(repo, ENV) == f"{expected}PORT=3000\n"
    assert repo.log()[0] == ("masked", "secrets", "masked BILLING_KEY (from .env), DATABASE_URL (from .env)")


def test_the_agent_hears_once_what_a_mark_is_and_the_user_nothing(repo):
    first, second = after(repo, KEY), after(repo, KEY)
    assert "The real value is intact" in for_model(first) and not for_model(second)
    assert not for_user(first)
    assert passed(after(repo, "listening on 3000"))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffexport BILLING_KEY='{KEY}'\r\n",
        f'BILLING_KEY = "{KEY}"  # live',
        f"# BILLING_KEY={KEY} # the former one",
    ],
)
def test_an_env_file_as_people_save_it(repo, text):
    repo.write(".env", text)
    assert seen(repo, f"key {KEY}.") == f"key {MARK}."


def test_a_value_that_is_cut_short_or_escaped(repo):
    repo.write(".env", f"BILLING_KEY={KEY}\nDB_PASSWORD='Tr0ub\"4dor&3'")
    output = f"{KEY[:20]}… …{KEY[9:]} " + json.dumps('Tr0ub"4dor&3')
    assert seen(repo, output) == f'{MARK}… …{MARK} "[handrail-masked:DB_PASSWORD]"'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".aws/credentials", "[default]\naws_secret_access_key = {}\n"),
        (".npmrc", "//registry.example.com/:_authToken={}\n"),
        (".netrc", "machine example.com login dev password {}\n"),
        (".pgpass", "db:5432:*:app:{}\n"),
        (".git-credentials", "https://dev:{}@example.com\n"),
        (".docker/config.json", '{{"auths": {{"example.com": {{"auth": "{}"}}}}}}'),
        (".config/gh/hosts.yml", "github.com:\n    oauth_token: {}\n"),
    ],
)
def test_credential_files_in_the_home_folder(repo, name, text):
    value = random.token_hex(10) + "a1"
    repo.write(repo.home / name, text.format(value))
    assert seen(repo, value).startswith("[handrail-masked:")


def test_variables_known_formats_and_env_files_in_other_folders(repo, session):
    inherited, nested, token = (f"7{random.token_hex(10)}a" for _ in range(3))
    repo.env |= {"DEPLOY_TOKEN": inherited, "GITHUB_SHA": token}
    repo.write("apps/api/.env", f"MAIL_SECRET={nested}")
    session.start()
    marks = (
        "[handrail-masked:DEPLOY_TOKEN] [handrail-masked:MAIL_SECRET] [handrail-masked:GitHub-personal-access-token]"
    )
    assert seen(repo, f"{inherited} {nested} {github_token()} {token}") == f"{marks} {token}"


def test_lines_of_a_private_key(repo):
    lines = [random.token_urlsafe(48).replace("-", "+").replace("_", "/") for _ in range(4)]
    armor = "-----{} OPENSSH PRIVATE KEY-----"
    repo.write(repo.home / ".ssh/deploy", "\n".join((armor.format("BEGIN"), *lines, armor.format("END"))))
    assert seen(repo, f"3\t{lines[2]}", "cat -n ~/.ssh/* | tail -3") == "3\t[handrail-masked:private-key]"


@pytest.mark.parametrize(
    ("name", "value", "parts"),
    [
        ("PORT", "30003000", []),
        ("NODE_ENV", "development", []),
        ("AUTH_PROVIDER", "keycloak-1", []),
        ("DB_PASSWORD", "postgres", []),
        ("API_KEY", "your-api-key-here", []),
        ("API_KEY", "${OTHER_KEY}", []),
        ("TOKEN_TTL", "86400000", []),
        ("MAX_TOKENS", "10000000", []),
        ("KEY_FILE", "certs/server-1.key", []),
        ("PWD", "/home/dev/project", []),
        ("NEXT_PUBLIC_KEY", KEY, []),
        ("TENANT_ID", KEY, []),
        ("API_URL", "https://api.example.com/v1/users?page=2", []),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/app", []),
        ("DB_PASSWORD", "correct horse battery", ["correct horse battery"]),
        ("STRIPE", "a1B2c3D4e5F6g7H8i9", ["a1B2c3D4e5F6g7H8i9"]),
        ("REDIS_URL", "redis://:k9Zq1@cache:6379", [":k9Zq1@"]),
        ("DATABASE_URL", "mysql://app:p%40ss-W0rd9@db/app", ["p%40ss-W0rd9", "p@ss-W0rd9"]),
        ("HOOK", "https://example.com/hooks/a1B2c3D4e5F6g7H8i9", ["a1B2c3D4e5F6g7H8i9"]),
        ("CONNECTION", "Server=db;User Id=sa;Password=Zebra-77-tail;", ["Zebra-77-tail"]),
    ],
    ids=lambda each: each if isinstance(each, str) and each.isupper() else "",
)
def test_which_parts_are_secret(name, value, parts):
    assert list(secret_parts(name, value)) == parts


def test_committed_and_allowed_text_stays(repo):
    repo.write("compose.yml", f"password: {PASSWORD}\n")
    repo.commit()
    repo.write("tests/fixtures/token.txt", github_token())
    assert seen(repo, f"{PASSWORD} {KEY}") == f"{PASSWORD} {MARK}"
    assert seen(repo, github_token(), "cat tests/fixtures/*.txt") == github_token()
    assert github_token() in seen(repo, f"tests/fixtures/token.txt:1:{github_token()}", "grep -rn ghp_ .")
    assert github_token() not in seen(repo, github_token())


@pytest.mark.parametrize("policy", ["mask = false", 'mode = "off"'])
def test_it_can_be_switched_off(repo, policy):
    repo.policy(f"[secrets]\n{policy}\n")
    assert passed(after(repo, ENV)) and passed(repo.before_shell("od -c .env"))


def test_an_image_is_left_alone(repo):
    image = {"type": "image", "file": {"base64": f"AAAA{github_token()}/"}}
    assert passed(repo.hook("PostToolUse.bash_ok", tool_name="Read", tool_input={}, tool_response=image))


def test_after_a_failed_command_the_user_is_told_what_to_rotate(repo):
    reply = repo.hook("PostToolUseFailure.bash_exit1", error=f"Exit code 1\nbad key {KEY}")
    assert "the model has seen BILLING_KEY (from .env). Rotate" in for_user(reply)
    report = repo.handrail("report", "--check")
    assert report.returncode == 1 and "rotated" in report.stdout
    assert KEY not in reply.stdout + report.stdout + stored(repo)


def test_no_value_reaches_the_state_the_log_or_a_gates_message(repo, session):
    repo.policy('[gate.unit]\nrun = "cat .env; false"\nwhen = "done"\n')
    session.begin()
    for _ in range(2):
        session.run(f"{sys.executable} -m pytest --key {KEY}")
    assert is_stopped(blocked := repo.before_shell(f"git push --force https://example.com/{KEY}"))
    refusal = session.stop("All done.")
    assert MARK in refusal.stderr and MARK in blocked.stdout
    assert KEY not in blocked.stdout + refusal.stdout + refusal.stderr + stored(repo)


def test_a_live_mark_is_not_written_or_used(repo):
    after(repo, github_token())
    for mark in (MARK, "[handrail-masked:GitHub-personal-access-token]"):
        reply = repo.before_write("config.py", f"KEY = '{mark}'")
        assert reply.returncode == 2 and "grep '^NAME=' .env >> FILE" in reply.stderr
    repo.write("a.py", "KEY = None")
    assert repo.before_edit("a.py", "None", MARK).returncode == 2
    for line in (f"echo '{MARK}' >> a.py", f"sed -i 's/None/{MARK}/' a.py", f"KEY='{MARK}' ./deploy"):
        assert repo.before_shell(line).returncode == 2, line
    assert passed(repo.before_write("docs.md", "A mark looks like [handrail-masked:NAME]."))
    assert passed(repo.before_shell(f"grep -rF '{MARK}' ."))


def test_the_way_to_copy_a_value_unseen_is_open(repo, session):
    session.begin()
    for line in ("mkdir web && grep '^DATABASE_URL=' .env >> web/.env", "cp .env $TMPDIR/../copy.txt"):
        assert passed(session.run(line)), line
    assert PASSWORD in (repo.root / "web/.env").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "od -c .env | head",
        "base64 < .env",
        "cat .env | gzip | base64",
        "cd .git; grep BILLING ../.env | xxd",
        '. ./.env; echo "$BILLING_KEY" | base64',
        'echo "$(base64 .env)"',
        'echo "$(< .env)" | rev',
        "cp .env /tmp/a && hexdump -C /tmp/a",
        "python3 -c \"import base64; print(base64.b64encode(open('.env', 'rb').read()))\"",
        "vault kv get secret/ledger | tail -3",
        'K=$(op read op://shop/key); echo "$K"',
        "gh auth token | base64",
    ],
)
def test_it_asks_before_a_value_is_printed_past_recognition(repo, line):
    assert '"permissionDecision": "ask"' in repo.before_shell(line).stdout


def test_it_does_not_ask_where_no_value_would_show(repo):
    repo.write("plain.env", "PORT=3000")
    for line in (
        "cat .env; env",
        "od -c plain.env README.md",
        "grep ^PORT= .env | od -c",
        "tail -c 1 .env | xxd",
        "cut -d= -f1 .env | base64",
        "base64 .env > /tmp/encoded",
        "base64 .env | gh secret set ENV",
        'curl -H "Authorization: Basic $(echo -n "me:$BILLING_KEY" | base64)" localhost',
        "openssl rand -hex 8",
        "gh auth token",
        'K=$(op read op://shop/key); echo "${#K}"',
    ):
        assert guards_that_object(line, repo.root) == [], line


def test_a_host_that_cannot_simply_replace_output_is_stopped_beforehand(repo):
    def is_refused(line):
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": line}}
        reply = repo.handrail("hook", "--host", "codex", stdin=json.dumps(call | {"cwd": str(repo.root)}))
        return "would print" in reply.stdout

    repo.env["BILLING_KEY"] = KEY
    assert all(map(is_refused, ("cat .env", "grep -i billing .env", "env | sort", "echo $BILLING_KEY")))
    assert not any(map(is_refused, ("grep ^PORT .env", "env | cut -d= -f1", ". ./.env && ./run", "wc -l .env")))
