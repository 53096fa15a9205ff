# All that builds and runs dsml, without root. tools/install/with-conda uses it.
name: dsml
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - binutils
  - cmake>=3.18
  - make
  - pkg-config
  - openmpi
  - hdf5
  - liblapack
  - tomlplusplus
  - jansson
  - zlib
  # For dsml-report and Python models.
  - python>=3.11
  - h5py
  - matplotlib-base
  - numpy
  - tomli
  - tomli-w
  - tqdm
