# scripts/package.sh builds this. It packs a finished build instead of compiling again, and gives
# as the variant the version of every package that the build saw. So the host requirements below
# are the very libraries that were linked, and their run exports bound what an installation gets.
package:
  name: paddock
  version: ${{ paddock_version }}

source:
  path: ${{ env.get("PADDOCK_STAGE") }}
  use_gitignore: false

build:
  string: ${{ paddock_build }}
  script:
    - cp -R bin share "$PREFIX"
  dynamic_linking:
    # A library that the program links and the list below lacks fails the build. These are glibc's.
    overlinking_behavior: error
    missing_dso_allowlist:
      [ld-linux*, libanl.so.*, libc.so.*, libdl.so.*, libm.so.*, libpthread.so.*, librt.so.*]

requirements:
  host:
    - aws-c-auth
    - aws-c-cal
    - aws-c-common
    - aws-c-compression
    - aws-c-event-stream
    - aws-c-http
    - aws-c-io
    - aws-c-mqtt
    - aws-c-s3
    - aws-c-sdkutils
    - aws-checksums
    - aws-crt-cpp
    - aws-sdk-cpp
    - fmt
    - icu
    - libcurl
    - libhwy
    - libpq
    - libsqlite
    - openssl
    - prometheus-cpp
    - s2n
    - spdlog
    - yaml-cpp
    - libgcc
    - libstdcxx
    - if: llama_spec != "none"
      then: ${{ llama_spec }}
  run:
    - __glibc >=${{ sysroot_linux_64 }}
    - ca-certificates
    - libgcc >=${{ libgcc }}
    - libstdcxx >=${{ libstdcxx }}
    - if: llama_spec != "none"
      then: ${{ llama_spec }}

tests:
  - package_contents:
      bin: [paddock]
      files:
        - share/bash-completion/completions/paddock
        - share/fish/vendor_completions.d/paddock.fish
        - share/zsh/site-functions/_paddock
  - script:
      - test "$(paddock --version)" = "paddock $PKG_VERSION"
      - test "$(PADDOCK_HOME=data paddock list --json)" = "{}"

about:
  summary: Quantize, serve, check and rank chat models
  license: Apache-2.0
  license_file: [LICENSE, third_party/]
