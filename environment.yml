# Everything needed to build and run Tailrace. ./dev installs it into the user's cache.
name: tailrace
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler=2.0.0
  - gxx=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - libarrow=23.0.1
  - libparquet=23.0.1
  - libarrow-flight-sql=23.0.1
  - libduckdb=1.5.1
  - libboost-devel=1.91.0
  - pugixml=1.15
  - xxhash=0.8.3
  - fmt=12.1.0
  - spdlog=1.17.0
  - zstd=1.5.7
  - openssl=3.6.5
  - catch2=3.16.0
  - croaring=4.7.0
  - cli11=2.7.2
  - tomlplusplus=3.3.0
  - nlohmann_json=3.12.0
  - unordered_dense=4.8.1
  - reproc-cpp=14.2.8.post0
  - quill=7.3.0 # a peer in bench/, and no part of the product
  - tzdata
  - python=3.12
  - pip
