"""Claude Code, as observed in version 2.1.358."""

from handrail.model.host import Host

HOST = Host(
    name="claude",
    title="Claude Code",
    marker="CLAUDECODE",
    session_variable="CLAUDE_CODE_SESSION_ID",
    project_variable="CLAUDE_PROJECT_DIR",
    folder=".claude",
    config_variable="CLAUDE_CONFIG_DIR",
    hook_file="settings.json",
    private_hook_file="settings.local.json",
    off_variables=("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"),  # what --bare and --safe-mode stand for
    worktrees=".claude/worktrees",
    events=(
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PreSkillShellCommand",
        "PostToolUse",
        "PostToolUseFailure",
        "ConfigChange",
        "SubagentStart",
        "SubagentStop",
        "Stop",
    ),
    before_call=("PreToolUse", "PreSkillShellCommand"),
    after_call=("PostToolUse", "PostToolUseFailure"),
    turn_end="Stop",
    tools=("Bash", "Write", "Edit"),
    has_sandbox=True,
)
