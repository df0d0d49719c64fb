"""Let an agent use a secret without seeing it: which values there are, and what would show one."""

OPENING = "[handrail-masked:"  # of a mark

# What one of these makes of a value can no longer be recognised.
ENCODERS = ("od", "xxd", "hexdump", "hd", "base64", "base32", "basenc", "uuencode", "openssl", "rev", "fold")
