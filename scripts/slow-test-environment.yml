# Programs that only ./dev test --all runs.
name: tailrace-slow-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - prometheus=2.34.0 # for promtool
  - strace=7.2
