"""What each program does to files, and what it prints. A program that is not listed has unknown effects.

A handler takes a `Process`, records its changes there, and may return its output.
"""

# A module is imported only when one of its programs is met. Its HANDLERS must list the same names.
MODULES = {
    "printers": "echo printf cat pwd dirname basename realpath readlink mktemp ls grep egrep fgrep rg head tail",
    "files": "tee sponge rm unlink shred trash rimraf touch mkdir truncate chmod dd cp mv install ln rsync sort uniq"
    " curl wget iconv openssl base64 pandoc split sqlite3",
    "editors": "sed gsed awk gawk mawk ed ex vi vim nvim patch yq sd dos2unix unix2dos prettier eslint black isort"
    " ruff gofmt rustfmt clang-format shfmt apply_patch applypatch",
    "archives": "tar zip unzip gzip gunzip bzip2 bunzip2 xz unxz",
    "finders": "find xargs",
    "git": "git",
    "inline": "python node bun perl ruby",
}
