---
version: "2"
run:
  build-tags: [cluster, bench, kubespray]
linters:
  enable: [bodyclose, errorlint, misspell, unconvert, unparam]
