"""Claude Code, as observed in version 2.1.358."""

from handrail.model.host import Host

HOST = Host(
    name="claude",
    title="Claude Code",
    marker="CLAUDECODE",
    session_variable="CLAUDE_CODE_SESSION_ID",
    editor_variables=(
        "CLAUDE_CODE_SSE_PORT",
        "ENABLE_IDE_INTEGRATION",
        "VSCODE_INJECTION",
        "VSCODE_GIT_IPC_HANDLE",
        "TERMINAL_EMULATOR",
        "TERM_PROGRAM",
    ),
    agent_variables=("CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"),
    project_variable="CLAUDE_PROJECT_DIR",
    folder=".claude",
    config_variable="CLAUDE_CONFIG_DIR",
    hook_file="settings.json",
    private_hook_file="settings.local.json",
    off_variables=("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_RESTRICTED"),
    off_flags=("--bare", "--safe-mode", "--restricted", "--setting-sources"),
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
