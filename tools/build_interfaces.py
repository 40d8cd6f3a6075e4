"""Generate the ROS interfaces into the venv that runs this, for a machine with no ROS installation.

The packages under standins/ have the wire layouts of upstream packages that have no wheels.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parents[1]
VENV = Path(sys.prefix)
MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>A stand-in with the wire layout of the upstream package.</description>
<maintainer email="maintainers@example.invalid">posecnn_jenga maintainers</maintainer><license>Apache-2.0</license>
<buildtool_depend>ament_cmake</buildtool_depend>
<member_of_group>rosidl_interface_packages</member_of_group></package>
"""


def mend_include_paths() -> None:
    """The wheels' CMake files name the Python and NumPy of the machine that built them."""
    ours = f'"{sysconfig.get_path("include")};{numpy.get_include()}"'
    for path in VENV.glob("share/*/cmake/export_*_rosidl_generator_pyExport.cmake"):
        path.write_text(re.sub(r'"/opt/python/[^"]*"', lambda _: ours, path.read_text()))


def build(name: str, source: Path, *options: str) -> None:
    interfaces = sorted(path for kind in ("msg", "srv", "action") for path in source.glob(f"{kind}/*"))
    digest = hashlib.sha256(b"".join(path.name.encode() + path.read_bytes() for path in interfaces)).hexdigest()
    built = VENV / "share" / name / "interfaces.sha256"
    if built.exists() and built.read_text() == digest:
        return
    print(f"building {name}", flush=True)
    environment = os.environ | {
        "AMENT_PREFIX_PATH": str(VENV),
        "CMAKE_PREFIX_PATH": str(VENV),
        "PATH": f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    settings = [f"-DCMAKE_INSTALL_PREFIX={VENV}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    with tempfile.TemporaryDirectory() as folder:
        for arguments in (
            ["-S", str(source), "-B", folder, *settings, *options],
            ["--build", folder, "--target", "install", "--parallel", str(os.cpu_count())],
        ):
            done = subprocess.run(["cmake", *arguments], env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{done.stdout[-3000:]}{done.stderr}building {name} failed")
    built.write_text(digest)


def build_standin(source: Path) -> None:
    text = "".join(path.read_text() for path in source.glob("*/*"))
    dependencies = ";".join(sorted(set(re.findall(r"^(\w+)/", text, re.MULTILINE))))
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(source, Path(folder) / source.name)
        shutil.copy(source.parent / "CMakeLists.txt", package)
        (package / "package.xml").write_text(MANIFEST.format(name=source.name))
        build(source.name, package, f"-DSTANDIN={source.name}", f"-DDEPENDENCIES={dependencies}")


if __name__ == "__main__":
    mend_include_paths()
    for standin in sorted(path for path in (ROOT / "standins").iterdir() if path.is_dir()):
        build_standin(standin)
    build("posecnn_jenga", ROOT, "-DINTERFACES_ONLY=ON")
