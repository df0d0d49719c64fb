from support.scratch import passed


def test_the_limit_is_in_bytes_and_inclusive(repo):
    repo.write("CLAUDE.md", "x" * 100)
    assert passed(repo.before_write("CLAUDE.md", "é" * 20_000))
    reply = repo.before_write("CLAUDE.md", "é" * 20_000 + "x")
    assert reply.returncode == 2
    assert "now 100 bytes, would be 40,001 bytes; the limit is 40,000 bytes (40 kB)" in reply.stderr
    assert passed(repo.before_write("README.md", "x" * 50_000))


def test_replace_all_counts_every_occurrence(repo):
    repo.write("docs/AGENTS.md", "a\n" * 1000)
    assert passed(repo.before_edit("docs/AGENTS.md", "a", "b" * 50))
    assert "would be 51,000 bytes" in repo.before_edit("docs/AGENTS.md", "a", "b" * 50, replace_all=True).stderr


def test_an_edit_keeps_the_files_line_endings(repo):
    repo.policy("[context_cap.limits]\n'a.md' = '8 B'")
    repo.write("a.md", "a\r\nb\r\n")
    assert "would be 9 bytes" in repo.before_edit("a.md", "a\nb", "a\nx\nb").stderr


def test_an_oversized_file_may_shrink_but_not_grow(repo):
    repo.write("CLAUDE.md", "old rule\n" + "x" * 50_000)
    assert passed(repo.before_edit("CLAUDE.md", "old rule", "rule"))
    assert repo.before_edit("CLAUDE.md", "old rule", "older rule").returncode == 2


def test_memory_is_capped_by_lines_outside_the_repository(repo):
    memory = repo.home / ".claude/projects/p/memory/MEMORY.md"
    assert passed(repo.before_write(memory, "note\n" * 200))
    assert "would be 201 lines; the limit is 200 lines" in repo.before_write(memory, "note\n" * 200 + "more").stderr


def test_the_last_matching_pattern_decides_and_may_start_at_home(repo):
    repo.policy("[context_cap.limits]\n'*.md' = '10 B'\n'~/notes/*.md' = '20 B'")
    assert passed(repo.before_write(repo.home / "notes/a.md", "x" * 20))
    assert repo.before_write(repo.home / "notes/a.md", "x" * 21).returncode == 2


def test_a_watched_file_is_watched_through_symlinks_either_way(repo):
    (repo.root / "CLAUDE.md").symlink_to(repo.write("docs/guide.md", ""))
    (repo.root / "link.md").symlink_to(repo.write("AGENTS.md", ""))
    assert [repo.before_write(name, "x" * 40_001).returncode for name in ("docs/guide.md", "link.md")] == [2, 2]


def test_shell_writes_are_measured(repo):
    repo.write("CLAUDE.md", "x" * 39_998)
    repo.write("big.md", "x" * 40_001)
    assert passed(repo.before_shell("echo x >> CLAUDE.md"))
    assert "would be 40,002 bytes" in repo.before_shell("echo x >> CLAUDE.md; echo x | tee -a CLAUDE.md").stderr
    assert repo.before_shell("cp big.md AGENTS.md").returncode == 2


def test_a_script_that_overfills_a_file_is_reported_and_one_that_shrinks_it_is_not(repo):
    repo.write("CLAUDE.md", "x")
    assert "was 1 bytes, is now 50,000 bytes" in repo.around("head -c 50000 /dev/zero > CLAUDE.md").stderr
    assert passed(repo.around("head -c 45000 /dev/zero > CLAUDE.md"))
