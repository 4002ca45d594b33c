# The conda package. `./dev package` builds it, and passes the pins of environment.yml as variants.

package:
  name: tailrace
  version: ${{ tailrace_version }}

source:
  - path: ..
  # conda-forge has no package of DuckDB's C++ headers.
  - path: ${{ env.get("TAILRACE_DUCKDB_HEADERS") }}
    filter: [duckdb.h, duckdb.hpp, duckdb/**]
    use_gitignore: false
    target_directory: duckdb-headers

build:
  number: 0
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR") }}
      # The compiler is unpacked anew for each build, so its date says nothing.
      CCACHE_COMPILERCHECK: content
      CMAKE_BUILD_PARALLEL_LEVEL: ${{ env.get("CMAKE_BUILD_PARALLEL_LEVEL") }}
    content:
      # The preset's flags are those that are tested and timed.
      - unset CXXFLAGS
      - >-
        cmake --preset release -DTAILRACE_BUILD_TESTS=OFF -DTAILRACE_WARNINGS_ARE_ERRORS=OFF
        -DCMAKE_PREFIX_PATH="$PREFIX" -DDUCKDB_INCLUDE_DIR="$PWD/duckdb-headers"
        -DIconv_IS_BUILT_IN=OFF -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
      - cmake --build build
      - cmake --install build --prefix "$PREFIX"

requirements:
  build:
    - gxx_${{ target_platform }} ${{ gxx }}.*
    - sysroot_${{ target_platform }} 2.28.*
    - cmake
    - ninja
    - ccache
  host:
    - cli11
    - fmt
    - libabseil
    - libarrow
    - libarrow-flight
    - libarrow-flight-sql
    - libboost-headers ${{ libboost_devel }}.*
    - libduckdb
    - libgrpc
    - libiconv
    - libparquet
    - nlohmann_json
    - openssl
    - pugixml
    - reproc-cpp
    - spdlog
    - tomlplusplus
    - unordered_dense
    - xxhash
    - zstd
  run:
    # Deploying a schema compiles a listener.
    - gxx ${{ gxx }}.*
    - tzdata
  ignore_run_exports:
    from_package: [xxhash]

tests:
  - script:
      - tailrace schema deploy "$PREFIX/share/tailrace/examples/schemas"
      - tailrace sql "FROM Market.Trades"
      - tailrace-ship --version

about:
  summary: Typed event logs to live SQL and Parquet, exactly once
