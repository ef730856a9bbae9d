"""A private view of this machine, in which tests may install and break things as root."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
# Changes to these stay in the sandbox's folder.
SYSTEM_FOLDERS = ["/etc", "/usr", "/var/lib/dpkg", "/var/log"]

ENTER = """
set -eu
folder=$1 checkout=$2; shift 2
for system in {}; do
    mount -t overlay -o "lowerdir=$system,upperdir=$folder/changes$system,workdir=$folder/work$system" none "$system"
done
mount -t tmpfs none "$checkout"
mount --bind "$folder/tmp" /tmp
exec env -i "$@"
""".format(" ".join(SYSTEM_FOLDERS))


class Sandbox:
    """It starts with no OpenCL driver, an empty home and an empty /tmp. The checkout is gone."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        layers = [f"{layer}{system}" for layer in ("changes", "work") for system in SYSTEM_FOLDERS]
        for name in ["home", "tmp", *layers]:
            (folder / name).mkdir(parents=True)
        self.run("rm", "-rf", "/etc/OpenCL", "/usr/local/lib/cranecl")

    def run(self, *command: str | Path, status: int = 0, **variables: str | Path) -> str:
        """All that it prints. It has only `HOME` and the given variables."""
        assignments = [f"{name}={value}" for name, value in ({"HOME": self.home} | variables).items()]
        program = shutil.which(command[0]) or command[0]
        enter: list[str | Path] = [*AS_ROOT, "unshare", "--mount", "sh", "-c", ENTER, "sh", self.folder, CHECKOUT]
        done = subprocess.run(
            [*enter, *assignments, program, *command[1:]],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,
            check=False,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def write(self, path: str | Path, text: str) -> None:
        self.run("sh", "-c", 'mkdir -p "${1%/*}" && printf %s "$2" >"$1"', "sh", path, text)

    def files(self, *folders: str | Path) -> list[str]:
        """The names of those below these folders, and of folders of CraneCL's."""
        search = r'find "$@" \( -type f -o -name cranecl \) 2>/dev/null; true'
        return sorted(self.run("sh", "-c", search, "sh", *folders).splitlines())
