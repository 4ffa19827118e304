# Adds Go and Rust, which the Dockerfile copies from GO_IMAGE and RUST_IMAGE. docs/deployment.md describes the fields.
extends: default
holds:
  - go version
  - gofmt -h
  - rustc --version
  - cargo --version
