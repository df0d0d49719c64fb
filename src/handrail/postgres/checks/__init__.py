"""One module a check. `check` yields flaws, `examined` lists what it looks at, and `plant` is SQL for a defect."""
