# Programs that only ./dev test --all and ./dev bench run.
name: tailrace-slow-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - strace=7.2
  - maven=3.9.16
  - openjdk=21.0.10
