# Programs that only ./dev test --all runs.
name: tailrace-slow-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - strace=7.2
