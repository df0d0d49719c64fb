"""What no snapshot can bring back, as data: each file in `data/` is a pack of rules, with their own examples."""

PACKS = ("database", "remote", "containers", "kubernetes", "cloud", "terraform", "publishing", "disks")
ALWAYS = "force-push"
VAULTS = "vaults"
