# The tools of ./dev lint. They are kept apart so that building does not download LLVM.
name: tailrace-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0 # the built-in headers that clang-tidy reads
  - shellcheck=0.11.0
