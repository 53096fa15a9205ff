# Only Spack can import this, and it asks for the star.
# mypy: ignore-errors
# ruff: noqa: F403, F405, I001
from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Dsml(CMakePackage):
    """Training without gradients for anything that can be simulated and scored."""

    # It has no address to fetch from: `spack dev-build` builds the checkout.
    version("develop")

    variant("python", default=True, description="Run dsml-report and Python models")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("tomlplusplus@3.3:", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10:")
    depends_on("blas")
    depends_on("lapack")
    depends_on("jansson")
    depends_on("zlib-api")

    with when("+python"):
        depends_on("python@3.10:", type="run")
        depends_on("py-h5py", type="run")
        depends_on("py-matplotlib", type="run")
        depends_on("py-numpy", type="run")
        depends_on("py-tomli", type="run")

    def cmake_args(self):
        return [
            self.define("BLAS_LIBRARIES", self.spec["blas"].libs.joined(";")),
            self.define("LAPACK_LIBRARIES", self.spec["lapack"].libs.joined(";")),
            self.define("DSML_WITH_MUJOCO", False),
        ]
