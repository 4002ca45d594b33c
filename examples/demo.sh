#!/usr/bin/env bash
# usage: examples/demo.sh BIN ROOT
# Runs the programs in BIN on a new data root. ./dev demo builds them and calls this.
set -euo pipefail

bin=$(realpath "$1")
mkdir "$2"
TAILRACE_ROOT=$(realpath "$2")
export TAILRACE_ROOT PATH=$bin:$PATH
cd "$(dirname "$0")/.."
trap 'jobs -pr | xargs -r kill; wait' EXIT

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi
step() { printf '\n%s== %s%s\n' "$bold" "$*" "$plain"; }
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
sql() {
  printf '\n$ tailrace sql "%s"\n' "$1"
  tailrace sql "$1"
}
values() { tailrace sql --format csv "$1" | tail -n +2; }

# wait_for SQL_CONDITION
wait_for() {
  until [[ $(values "SELECT $1") == true ]]; do
    if ! kill -0 "$daemon" || ((SECONDS > deadline)); then
      echo "demo: gave up waiting for $1. The daemon's output:" >&2
      cat "$TAILRACE_ROOT/daemon.txt" >&2
      exit 1
    fi
    sleep 0.05
  done
}

# report_reads LABEL SQL [OPTION...]
report_reads() {
  local label=$1 stats name
  local -A figures
  shift
  stats=$(tailrace sql --stats "$@" 2>&1 >/dev/null)
  for name in locations_read locations_total rows_scanned; do
    [[ $stats =~ \"$name\":\ *([0-9]+) ]]
    figures[$name]=${BASH_REMATCH[1]}
  done
  echo "$label read ${figures[locations_read]} of ${figures[locations_total]} sources" \
    "and ${figures[rows_scanned]} rows."
}

step "1. Deploy the schemas, which compiles a listener for each, and start the daemon"
show tailrace schema deploy examples/schemas/*.schema
printf '\n$ tailrace serve &\n'
tailrace serve >"$TAILRACE_ROOT/daemon.txt" 2>&1 &
daemon=$!
deadline=$((SECONDS + 240))

step "2. Query three market feeds while they write (examples/market_feed.cpp)"
feeds=()
for feed in "feed-1 ACME BOLT" "feed-2 CORK" "feed-3 DUNE ECHO"; do
  # shellcheck disable=SC2086 # a source and its symbols
  example-market-feed $feed &
  feeds+=($!)
done
wait_for "count(DISTINCT Sym) = 5 FROM Market.Trades"
live="SELECT Sym, count(*) AS Trades, max(Timestamp) AS Latest FROM Market.Trades GROUP BY 1 ORDER BY 1"
sql "$live"
sleep 1
printf '\nA second later:\n'
sql "$live"
show tailrace status
for feed in "${feeds[@]}"; do wait "$feed"; done

step "3. Find one process among 50 that each write their own log (examples/worker.cpp)"
for number in {1..50}; do
  id=$(</proc/sys/kernel/random/uuid)
  example-worker "host-$number" "$id" "user-$((number % 7))"
done
wait_for "count(*) = 50 FROM Ops.ProcessEventLog WHERE LogEntry = 'stopping'"
one="SELECT Timestamp, Level, LogEntry FROM Ops.ProcessEventLog WHERE ProcessInfoId = '$id' AND Level = 'WARN'"
sql "$one"
echo
report_reads "With the partition index, that" "$one"
report_reads "With --no-index, it" "$one" --no-index

step "4. Merge the trades into Parquet, and query history"
wait_for "count(*) = 150000 FROM Market.Trades"
for day in $(values "SELECT DISTINCT Date FROM Market.Trades"); do
  show tailrace merge Market.Trades "$day"
done
echo
find "$TAILRACE_ROOT/historical" -name '*.parquet' -printf '%P (%s bytes)\n'
sql "SELECT Sym, count(*) AS Trades, round(sum(Price * Size) / sum(Size), 2) AS VWAP FROM historical('Market.Trades') GROUP BY 1 ORDER BY 1"
kill "$daemon"
wait "$daemon"

step "Now with your own schema"
cat <<END

The daemon has stopped. Queries work without it, on the data that the demo left:

  export PATH=${bin@Q}:\$PATH TAILRACE_ROOT=${TAILRACE_ROOT@Q}
  tailrace sql "FROM Market.Book LIMIT 10"

Start from a file in examples/schemas/, and choose a root that you will keep:

  export TAILRACE_ROOT=~/tailrace-data
  tailrace schema deploy My.Table.schema
  tailrace-codegen My.Table.schema --out generated
  g++ -std=c++17 -O2 -pthread -I generated producer.cpp -o producer   # like examples/worker.cpp
  tailrace serve &
  ./producer                                  # or: tailrace import My.Table rows.csv
  tailrace sql "FROM My.Table LIMIT 10"
END
