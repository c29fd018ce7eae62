"""`init`: a first bot, from the files in starter/."""

import secrets
from codecs import BOM_UTF8
from pathlib import Path
from shlex import quote

from channels_core.errors import ConfigError

_STARTER = Path(__file__).with_name("starter")
_FILES = {
    "app.py": "app.py.txt",
    "test_app.py": "test_app.py.txt",
    "fixtures/orders.json": "orders.json",
    "fixtures/refund.jsonl": "refund.jsonl",
    ".env": "env.txt",
    ".gitignore": "gitignore.txt",
}


def write(folder: Path) -> None:
    """Nothing is overwritten: a .env or a .gitignore that is there gets the lines that it lacks."""
    if taken := [name for name in _FILES if name[0] != "." and (folder / name).exists()]:
        raise ConfigError(f"{folder / taken[0]} is already there. Name another folder.")
    try:
        for name, source in _FILES.items():
            path, lines = folder / name, (_STARTER / source).read_bytes().splitlines(keepends=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                present = set(map(_name, path.read_bytes().splitlines()))
                lines = [b"\n", *(line for line in lines if _name(line) not in present)]
            else:
                path.touch(mode=0o600 if name == ".env" else 0o666)
            with path.open("ab") as file:
                for line in lines:
                    file.write(line.replace(b"<random>", secrets.token_hex(24).encode()))
            print(f"Wrote {path}")
    except OSError as error:
        raise ConfigError(f"Can't write {error.filename}: {error.strerror}.") from None
    print("\nNext, with no account or key:")
    if folder != Path():
        print(f"  cd {quote(str(folder))}")
    print("  agent-channels dev              # try it in a browser")
    print("  pip install pytest && pytest    # run its tests")


def _name(line: bytes) -> bytes:
    """What a line sets, or the whole of any other line."""
    name = line.removeprefix(BOM_UTF8).partition(b"=")[0]
    return name.strip().removeprefix(b"export ").strip()
