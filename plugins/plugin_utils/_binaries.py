"""Finds the module's binaries on the controller, and builds them where the collection came without."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

NAME = "kubevip_manifest"
COLLECTION = Path(__file__).resolve().parents[2]
ARCHITECTURES = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}
KEPT_IN_CACHE = 16


@dataclass(frozen=True)
class Binary:
    path: Path
    sha256: str
    crc32: str

    @property
    def resident_name(self) -> str:
        return f"{NAME}-{self.sha256[:16]}"


def at_hand() -> list[Binary]:
    """Lists the binaries that need no build."""
    return [_identify(path) for path in _locations().values() if _is_whole(path)]


def for_machine(machine: str) -> Binary:
    """Gives the binary for what `uname -m` printed."""
    if machine not in ARCHITECTURES:
        raise AnsibleActionFail(f"{NAME} runs on x86_64 and aarch64 nodes, and this one is {machine!r}.")
    architecture = ARCHITECTURES[machine]
    path = _locations()[architecture]
    if not _is_whole(path):
        _build(architecture, path)
    return _identify(path)


def _is_whole(path: Path) -> bool:
    """A build of ours must still have the sum that it had when it was made."""
    if path.parent == COLLECTION / "bin":
        return path.exists()
    with suppress(OSError):
        return _seal(path).read_text() == _identify(path).sha256
    return False


def _seal(path: Path) -> Path:
    return path.with_name(f"sealed-{path.name}")


def _locations() -> dict[str, Path]:
    shipped = {name: COLLECTION / "bin" / f"{NAME}-linux-{name}" for name in ("amd64", "arm64")}
    if all(path.exists() for path in shipped.values()):
        return shipped
    sources = hashlib.sha256()
    for pattern in ("go.*", "templates/**/*.*", "module/**/*.go"):
        for source in sorted(COLLECTION.glob(pattern)):
            sources.update(source.read_bytes())
    return {
        name: path if path.exists() else _cache() / f"{path.name}-{sources.hexdigest()[:16]}"
        for name, path in shipped.items()
    }


def _cache() -> Path:
    directory = Path(constants.ANSIBLE_HOME).expanduser() / "cache" / "vipboot.kubevip"
    with suppress(OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory if os.access(directory, os.W_OK) else Path(constants.DEFAULT_LOCAL_TMP)


def _identify(path: Path) -> Binary:
    """Remembers the sums, because hashing on each task would cost more than the task."""
    status = path.stat()
    memo = _cache() / f"{NAME}-sums-{status.st_dev}-{status.st_ino}-{status.st_size}-{status.st_ctime_ns}"
    with suppress(OSError, ValueError):
        sha256, crc32 = memo.read_text().split()
        return Binary(path, sha256, crc32)
    content = path.read_bytes()
    binary = Binary(path, hashlib.sha256(content).hexdigest(), f"{zlib.crc32(content):08x}")
    with suppress(OSError):
        _write_atomically(memo, f"{binary.sha256} {binary.crc32}")
        _prune(f"{NAME}-sums-*")
    return binary


def _write_atomically(path: Path, text: str) -> None:
    pending = path.with_name(f".{path.name}.{os.getpid()}")
    pending.write_text(text)
    pending.replace(path)


def _prune(pattern: str) -> None:
    for old in sorted(_cache().glob(pattern), key=os.path.getmtime)[:-KEPT_IN_CACHE]:
        old.unlink()


def _build(architecture: str, path: Path) -> None:
    go = shutil.which("go")
    if not go:
        raise AnsibleActionFail(
            "vipboot.kubevip was installed from source, and the controller has no Go to build it with. "
            "Install Go 1.26 or later (https://go.dev/dl/) and put it on PATH, "
            "or install the tarball from `make dist`, which needs no Go."
        )
    # Every fork gets here at once. One builds, and the others then find its work.
    with (path.parent / ".build.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_whole(path):
            return
        Display().display(f"Building {NAME} for linux/{architecture}; this happens once.")
        pending = path.with_name(f".{path.name}")
        # go build keeps a file whose header says that it is up to date.
        pending.unlink(missing_ok=True)
        build = subprocess.run(
            [go, "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", str(pending), "./module"],
            cwd=COLLECTION,
            env={**os.environ, "CGO_ENABLED": "0", "GOOS": "linux", "GOARCH": architecture, "GOWORK": "off"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if build.returncode:
            raise AnsibleActionFail(
                f"Building {NAME} failed. It needs Go 1.26 or later and its modules; "
                f"the tarball from `make dist` needs neither. Go said: {build.stderr[-1000:]}"
            )
        pending.replace(path)
        _write_atomically(_seal(path), _identify(path).sha256)
        with suppress(OSError):
            _prune(f"{NAME}-linux-*")
            _prune("sealed-*")
