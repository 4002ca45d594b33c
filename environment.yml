# Everything needed to build and run Tailrace. ./dev installs it into the user's cache.
name: tailrace
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=15.3.0
  - libarrow=23.0.1
  - libparquet=23.0.1
  - libarrow-flight-sql=23.0.1
  - libduckdb=1.5.1
  - pugixml=1.15
  - fmt=12.1.0
  - spdlog=1.17.0
  - zstd=1.5.7
  - openssl=3.6.5
  - reproc-cpp=14.2.8.post0
  - tzdata
  # Only for building. ./dev install leaves out all from here on.
  - cxx-compiler=2.0.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - libboost-devel=1.91.0
  - xxhash=0.8.3
  - catch2=3.16.0
  - cli11=2.7.2
  - tomlplusplus=3.3.0
  - nlohmann_json=3.12.0
  - unordered_dense=4.8.1
  - quill=7.3.0 # a peer in bench/, and no part of the product
  - python=3.12
  - pip
