"""What makes a wheel portable: a toolchain for glibc 2.28, and the libraries that go with it.

Both come from conda-forge. A distribution's own would tie the wheel to its glibc, and its HDF5
brings libcurl with some thirty libraries that dsml never calls.
"""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

TAG = "manylinux_2_28_x86_64"
TOOL = "x86_64-conda-linux-gnu-"
PACKAGES = [
    # The oldest that dsml supports. A later GCC's code needs a later libstdc++ than the tag allows.
    *("gcc_impl_linux-64=8", "gxx_impl_linux-64=8", "sysroot_linux-64=2.28", "cmake=3.18"),
    *("make", "pkg-config", "jansson", "tomlplusplus", "zlib"),
    # The last with a static library, from which the linker leaves out the network.
    "hdf5-static=1.12.2=nompi*",
    *("libopenblas=*=*pthreads*", "liblapack=*=*openblas"),
]
COMPILED_IN = ("hdf5-static", "tomlplusplus")
# The tag promises these (PEP 600), but for MPI, which is PyPI's.
PROVIDED = re.compile(r"ld-|lib(c|m|z|dl|rt|util|pthread|gcc_s|stdc\+\+|mpi)\.so")


def installer() -> str | None:
    found = filter(None, map(shutil.which, ("micromamba", "mamba", "conda")))
    return next(found, None) if platform.machine() == "x86_64" else None


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output(["patchelf", *arguments], text=True).strip()


class Toolchain:
    def __init__(self, program: str, folder: Path) -> None:
        self.folder = folder
        command = [program, "create", "--yes", "--quiet", "--prefix", str(folder)]
        command += ["--override-channels", "--channel", "conda-forge", *PACKAGES]
        # pip's PYTHONPATH would hide conda's own modules.
        if subprocess.run(command, env=os.environ | {"PYTHONPATH": ""}, check=False).returncode:
            raise SystemExit(
                f"{program} could not fetch the wheel's toolchain from conda-forge. To build with "
                "this machine's own compiler, libraries and MPI, set DSML_MPICC=$(which mpicc)."
            )
        records = (json.loads(path.read_bytes()) for path in folder.glob("conda-meta/*.json"))
        self.packages: dict[str, Any] = {record["name"]: record for record in records}

    def environment(self) -> dict[str, str]:
        """Without the user's flags and search paths, which are for this machine."""
        kept = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
        return kept | {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "CC": f"{self.folder}/bin/{TOOL}gcc",
            "CXX": f"{self.folder}/bin/{TOOL}g++",
            "LDFLAGS": f"-Wl,--as-needed,-rpath-link,{self.folder}/lib",
        }

    def cmake_options(self) -> list[str]:
        hdf5 = [f"{self.folder}/lib/lib{name}" for name in ("hdf5.a", "sz.so", "z.so")]
        return [
            f"-DCMAKE_PREFIX_PATH={self.folder}",
            "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF",
            "-DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF",
            f"-DHDF5_LIBRARIES={';'.join(hdf5)};-ldl;-lm",
            f"-DHDF5_INCLUDE_DIRS={self.folder}/include",
            *("-DBLA_VENDOR=Generic", "-DDSML_WITH_MUJOCO=OFF"),
        ]

    def bundle(self, prefix: Path) -> None:
        """Copies in the libraries that an installation needs. They get new names, so that none
        stands in for another package's in a Python."""
        self._drop_static_library(prefix)
        bundled, owners = prefix / "lib/bundled", set(COMPILED_IN)
        bundled.mkdir()
        files = (path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink())
        users = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
        for user in users:  # which grows
            # HDF5 would look for plug-ins under the temporary folder, which anyone can make again.
            own = os.fsencode(self.folder)
            user.write_bytes(user.read_bytes().replace(own, b"/dev/null".ljust(len(own), b"/")))
            for name in patchelf("--print-needed", user).split():
                if PROVIDED.match(name):
                    continue
                copy = bundled / f"dsml-{name}"
                if copy not in users:
                    shutil.copy(self.folder / "lib" / name, copy)
                    subprocess.run([self.folder / f"bin/{TOOL}strip", copy], check=True)
                    patchelf("--set-soname", copy.name, copy)
                    users.append(copy)
                    owners.add(self._owner(name))
                patchelf("--replace-needed", name, copy.name, user)
            patchelf("--set-rpath", f"$ORIGIN/{os.path.relpath(bundled, user.parent)}", user)
        self._write_licences(sorted(owners), prefix / "share/doc/dsml/licenses")

    @staticmethod
    def _drop_static_library(prefix: Path) -> None:
        """It would need this toolchain's libraries."""
        (prefix / "lib/libdsml.a").unlink()
        (prefix / "lib/cmake/dsml/dsml-static.cmake").unlink()
        description = prefix / "lib/pkgconfig/dsml.pc"
        description.write_text(re.sub(r"Libs\.private.*\n", "", description.read_text()))

    def _owner(self, library: str) -> str:
        file = str((self.folder / "lib" / library).resolve().relative_to(self.folder.resolve()))
        return next(name for name, record in self.packages.items() if file in record["files"])

    def _write_licences(self, names: list[str], folder: Path) -> None:
        def texts(name: str, place: str) -> Path:
            return Path(self.packages[name]["extracted_package_dir"], place, "licenses")

        lines = ["The wheel holds code from these packages, whose recipes name their sources.\n"]
        for name in names:
            record = self.packages[name]
            lines.append(f"{name} {record['version']} of conda-forge: {record['license']}")
            places = [texts(name, "info")]
            if "GCC-exception" in record["license"]:  # whose packages lack the GNU licences proper
                places = [texts(name, "share"), texts("binutils_impl_linux-64", "info")]
            for place in places:
                shutil.copytree(place, folder / name, dirs_exist_ok=True)
        (folder / "README.txt").write_text("\n".join(lines) + "\n")
