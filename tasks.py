"""Try, test or document a clone, on any system.

    python tasks.py demo                      analyse a sample photo
    python tasks.py test [pytest's options]   run the tests
    python tasks.py manual                    build the manual as a site, in build/manual

Each first installs the clone into .venv, or into the folder that MIEN_VENV names.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("MIEN_VENV", ROOT / ".venv")).resolve()
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments: str, folder: Path | None = None) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=folder):
        sys.exit(status)


def install(extras: str = "") -> None:
    declared = (ROOT / "pyproject.toml").read_bytes()
    installed = VENV / f"installed{extras}.toml"
    if installed.exists() and installed.read_bytes() == declared:
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing into {VENV}; this takes a minute or two.", flush=True)
    # Where a library's newest release has no wheel for this system, an older wheel spares the user a compiler.
    run("pip", "install", "--quiet", "--prefer-binary", "--editable", f".{extras}", folder=ROOT)
    installed.write_bytes(declared)


if __name__ == "__main__":
    task, arguments = sys.argv[1:2], sys.argv[2:]
    if task == ["demo"]:
        install()
        run("mien", "demo", *arguments)
    elif task == ["test"]:
        install("[dev,cluster]")
        # Tests that need the research data or a browser, and the long run of the guide, are left to .ci/run.
        run("pytest", "-m", "not shared and not browser and not guide", *arguments, folder=ROOT)
    elif task == ["manual"]:
        install("[docs]")
        # A link to a page, a heading or a picture that is not there is a warning, and so fails the build.
        run("sphinx", "--fail-on-warning", "--fresh-env", "--quiet", "docs", "build/manual", *arguments, folder=ROOT)
        print(f"Open {ROOT / 'build' / 'manual' / 'index.html'} in a browser.")
    else:
        sys.exit(__doc__)
