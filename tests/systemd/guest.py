"""An emulated Debian machine with systemd as its first process, and no network card.

Its kernel has NVMe and serial ports built in, so it boots without an initramfs or udev. Files go in
as an archive on a second disk, and shell scripts over the second serial port.
"""

import base64
import hashlib
import socket
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.commands import running, succeed
from support.daemon import PATIENCE, ROOT

IMAGES = ROOT / "build-guest"
PACKAGES = {"systemd-sysv", "dbus", "curl", "openssl"}
BOOT = (
    "root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off "
    "systemd.unit=obey.service systemd.mask=getty.target"
)

# Run by mmdebstrap on the new root, which is $1. A request and a reply are each a line of base64.
CUSTOMISE = r"""
set -e
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
cd "$1/tmp"
apt-get download "$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/ *Depends: //p')"
dpkg-deb --fsys-tarfile linux-*.deb |
    tar --extract --to-stdout --wildcards '*/vmlinuz-*' >../vmlinuz
rm linux-*.deb
cat >"$1/usr/sbin/obey" <<'END'
#!/bin/bash
mkdir /files && tar --extract --file /dev/nvme0n2 --directory /files && cd /files || exit
stty raw -echo
echo listening
while read -r script; do
    bash -eo pipefail -c "$(base64 --decode <<<"$script")" </dev/null &>/run/output
    echo "$?:$(base64 --wrap=0 /run/output)"
done
END
chmod +x "$1/usr/sbin/obey"
cat >"$1/etc/systemd/system/obey.service" <<'END'
[Unit]
Wants=multi-user.target
After=multi-user.target
[Service]
ExecStart=/bin/sh -c 'exec obey <>/dev/ttyS1 >&0'
END
printf '#!/bin/sh\nexec "$@"\n' >"$1/usr/bin/sudo"
chmod +x "$1/usr/bin/sudo"
rm "$1"/etc/systemd/system/timers.target.wants/*
"""


def image_with(packages: Iterable[str]) -> Path:
    """A folder with a kernel and a disk, of this machine's Debian release. It is made once."""
    suite = succeed("sh", "-c", '. /etc/os-release; printf %s "$VERSION_CODENAME"')
    included = ",".join(sorted(PACKAGES.union(packages)))
    folder = IMAGES / hashlib.sha256(f"{suite}{included}{CUSTOMISE}".encode()).hexdigest()[:16]
    if not (folder / "disk").exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / "draft.ext2"
        hooks = [CUSTOMISE, f"download /vmlinuz '{folder}/kernel'"]
        options = ["--variant=apt", f"--include={included}", "--skip=chroot/mount"]
        options += [f"--customize-hook={hook}" for hook in hooks]
        # When it fails it signals its whole process group.
        succeed("setsid", "--wait", "mmdebstrap", *options, suite, draft)
        succeed("/sbin/resize2fs", "-f", draft, "1G")
        draft.rename(folder / "disk")
    return folder


class Guest:
    def __init__(self, port: socket.socket) -> None:
        port.settimeout(2 * PATIENCE)
        self._port = port
        self._replies = port.makefile("r")
        assert self._replies.readline() == "listening\n", f"no boot: see {IMAGES}/console"

    def run(self, script: str) -> str:
        """What a bash script prints. Each of its commands must succeed."""
        self._port.sendall(base64.b64encode(script.encode()) + b"\n")
        status, encoded = self._replies.readline().split(":")
        output = base64.b64decode(encoded).decode(errors="replace").strip()
        assert status == "0", f"{script}\ngave {status}:\n{output}"
        return output


@contextmanager
def boot(image: Path, files: dict[str, Path]) -> Iterator[Guest]:
    """Scripts run in a folder that holds `files`. What they write is lost with the guest."""
    ours, theirs = socket.socketpair()
    with ours, theirs, TemporaryDirectory() as scratch:
        with tarfile.open(f"{scratch}/files", "w") as archive:
            for name, path in files.items():
                archive.add(path, name)
        command = [
            *(
                "qemu-system-x86_64",
                "-nodefaults",
                "-no-reboot",
                "-display",
                "none",
                "-nic",
                "none",
            ),
            *("-accel", "tcg", "-cpu", "Nehalem", "-smp", "2", "-m", "2G"),
            *("-kernel", f"{image}/kernel", "-append", BOOT),
            *("-drive", f"id=root,if=none,format=raw,snapshot=on,file={image}/disk"),
            *("-drive", f"id=files,if=none,format=raw,file={scratch}/files"),
            *("-device", "nvme,serial=disks"),
            *("-device", "nvme-ns,drive=root", "-device", "nvme-ns,drive=files"),
            *("-serial", f"file:{IMAGES}/console"),
            *("-chardev", f"socket,id=port,fd={theirs.fileno()}", "-serial", "chardev:port"),
        ]
        with running(*command, pass_fds=(theirs.fileno(),)):
            theirs.close()
            yield Guest(ours)
