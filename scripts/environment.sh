# shellcheck shell=bash
# Installs tools and libraries for ./dev, which sources this from the top of the checkout.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tailrace

say() { echo "dev: $*" >&2; }
fail() {
  say "$*"
  exit 1
}

# when_changed FOLDER FILE COMMAND...
# Runs `COMMAND... FOLDER FILE` unless FOLDER was last made from a FILE with these contents.
when_changed() {
  local folder=$1 file=$2 stamp
  shift 2
  stamp=$folder/.made-from-$(basename "$file")
  mkdir -p "$cache"
  (
    flock 9
    if ! cmp -s "$file" "$stamp"; then
      "$@" "$folder" "$file" >&2
      cp "$file" "$stamp"
    fi
  ) 9>"$cache/install.lock"
}

# Downloads micromamba to the path given, unless it is there.
fetch_micromamba() {
  local program=$1 platform checksum
  local releases=${TAILRACE_MICROMAMBA_MIRROR:-https://github.com/mamba-org/micromamba-releases/releases/download}
  [[ -x $program ]] && return
  case $(uname -sm) in
  "Linux x86_64")
    platform=linux-64 checksum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3 ;;
  "Linux aarch64")
    platform=linux-aarch64 checksum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7 ;;
  *) fail "Tailrace needs Linux on x86-64 or AArch64, not $(uname -sm)" ;;
  esac
  local url=$releases/2.9.0-0/micromamba-$platform
  say "no micromamba, mamba or conda on PATH; fetching $url"
  curl --fail --silent --show-error --location --retry 3 --output "$program.part" "$url" ||
    fail "cannot fetch micromamba; install micromamba, mamba or conda, and run this again"
  if ! sha256sum --check --status <<<"$checksum  $program.part"; then
    rm "$program.part"
    fail "$url does not have the SHA-256 checksum $checksum, so it was deleted"
  fi
  chmod +x "$program.part"
  mv "$program.part" "$program"
}

# Prints the packages of an environment file, one to a line.
conda_packages() { sed -n '/^dependencies:/,$ s/^  - \([^ ]*\).*/\1/p' "$1"; }

# The three programs read environment files differently, but take a list of packages alike.
install_conda_packages() {
  local prefix=$1 file=$2 program packages verb=create
  [[ $prefix != *[[:space:]]* ]] ||
    fail "conda-forge's GCC cannot run from a path with a space in it: $prefix"
  if ! program=$(type -P micromamba || type -P mamba || type -P conda); then
    program=$cache/micromamba
    fetch_micromamba "$program"
    export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba}
  fi
  mapfile -t packages < <(conda_packages "$file")
  [[ -d $prefix/conda-meta ]] && verb=install
  say "installing $file into $prefix"
  "$program" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${packages[@]}"
}

install_duckdb_headers() {
  local prefix=$1 file=$2 download=$cache/duckdb-source
  say "taking DuckDB's C++ headers from its source package"
  rm -rf "$download"
  "$prefix/bin/python" -m pip download --quiet --no-deps --no-binary duckdb --require-hashes \
    --requirement "$file" --dest "$download"
  tar --extract --file "$download"/duckdb-*.tar.gz --directory "$prefix/include" --touch \
    --no-same-owner --strip-components 5 --wildcards '*/external/duckdb/src/include/*'
  rm -r "$download"
}

install_python_packages() {
  local venv=$1 file=$2
  say "installing $file into $venv"
  "$cache/env/bin/python" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$file"
}

need_conda() { when_changed "$1" "$2" install_conda_packages; }
need_python() { when_changed "$1" "$2" install_python_packages; }

# Puts the compiler, CMake and Python on PATH.
need_toolchain() {
  need_conda "$cache/env" environment.yml
  when_changed "$cache/env" scripts/duckdb-source.txt install_duckdb_headers
  export PATH=$cache/env/bin:$PATH
  # Paths below the checkout are hashed as relative ones, so that all checkouts share the cache.
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
}

# The part of environment.yml that the Python extension is built with, for python/CMakeLists.txt.
need_extension_toolchain() {
  local list
  mkdir -p "$cache"
  list=$(mktemp --directory "$cache/list.XXXXXX")/environment.yml
  grep -E '^dependencies:|^  - (gxx|ccache|fmt|pugixml|xxhash)=' environment.yml >"$list"
  need_conda "$cache/extension" "$list"
  rm -r "${list%/*}"
}

# Prints an environment file of what the programs need to run, in the very builds that they link to.
installed_environment() {
  local package record
  echo dependencies:
  for package in $(conda_packages <(sed '/# Only for building/,$ d' environment.yml)); do
    for record in "$cache/env/conda-meta/${package%=*}"-[0-9]*.json; do
      basename "$record" .json | sed -E 's/(.*)-(.*)-(.*)/  - \1=\2=\3/'
    done
  done
}

# The package is only unpacked, since installing it would start a Prometheus server.
unpack_promtool() {
  local package=prometheus download=$cache/promtool-download
  apt-cache show promtool &>/dev/null && package=promtool
  mkdir -p "$download"
  env -C "$download" apt-get download -qq "$package"
  dpkg-deb --extract "$download/$package"_*.deb "$download"
  mv "$download/usr/bin/promtool" "$cache/slow-tests/bin"
  rm -r "$download"
}

# With Maven and strace. The machine's own come first, since they know its certificates.
need_java() {
  need_conda "$cache/slow-tests" scripts/slow-test-environment.yml
  export PATH=$PATH:$cache/slow-tests/bin
}

# Puts on PATH what the slow tests run. conda-forge has no Chromium, systemd-analyze or promtool,
# and the generator is tested as a producer's host builds it, on the distribution's packages.
need_slow_test_tools() {
  local missing=() need
  need_java
  type -P "${TAILRACE_CHROMIUM:-chromium}" >/dev/null || missing+=(chromium)
  type -P systemd-analyze >/dev/null || missing+=(systemd)
  for need in g++:bin/g++ cmake:bin/cmake make:bin/make tzdata:share/zoneinfo/tzdata.zi \
    libfmt-dev:include/fmt libpugixml-dev:include/pugixml.hpp libcli11-dev:include/CLI \
    libxxhash-dev:include/xxhash.h; do
    [[ -e /usr/${need#*:} ]] || missing+=("${need%:*}")
  done
  if ((${#missing[@]} > 0)); then
    if ((EUID != 0)) || ! type -P apt-get >/dev/null; then
      fail "the slow tests need ${missing[*]}; install that with your system's package manager"
    fi
    say "installing ${missing[*]} with apt-get"
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
  fi
  type -P promtool >/dev/null && return
  type -P apt-get >/dev/null || fail "the slow tests need promtool, which comes with Prometheus"
  apt-cache show prometheus &>/dev/null || apt-get update -qq >&2
  unpack_promtool >&2
}
