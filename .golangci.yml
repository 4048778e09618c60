---
version: "2"
run:
  build-tags: [cluster, bench]
linters:
  enable: [bodyclose, errorlint, misspell, unconvert, unparam]
