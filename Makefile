export PATH := $(PATH):$(CURDIR)/.tools/ansible/bin:$(CURDIR)/.tools/lint/bin

VERSION := $(shell sed -n 's/^version: //p' galaxy.yml)
TARBALL := dist/vipboot-kubevip-$(VERSION).tar.gz
GO_BUILD := CGO_ENABLED=0 GOOS=linux go build -buildvcs=false -trimpath -ldflags='-s -w'
# RUN narrows a test target to the tests whose names match, and FLAGS goes to the cluster tests.
RUN ?= .
FUZZ_TIME ?= 5m
# Galaxy takes a tarball only if it names the URL of its repository.
export REPOSITORY ?=

.PHONY: build dist install demo check test test-cluster test-kubespray test-vm bench bench-cluster fuzz lint sanity generate ansible clean

build:
	$(GO_BUILD) -o bin/kubevip_manifest ./module

dist: ansible
	GOARCH=amd64 $(GO_BUILD) -o bin/kubevip_manifest-linux-amd64 ./module
	GOARCH=arm64 $(GO_BUILD) -o bin/kubevip_manifest-linux-arm64 ./module
	rm -rf dist
	scripts/pack dist
	test -f $(TARBALL)

install: dist
	bash -o pipefail -c 'ansible-galaxy collection install --force $(TARBALL) </dev/null 2>&1 | cat'

demo: ansible
	@scripts/demo

# All that needs neither Ansible nor root.
check:
	go test -count=1 -run '$(RUN)' ./module/...
	python3 -B -m unittest discover --start-directory tests/plugins --quiet

# One package at a time, because some tests measure time, and with -v where tests may be skipped.
test: build dist check
	go test -count=1 -p 1 -timeout 40m -run '$(RUN)' -v ./tests/...

test-cluster: dist
	go test -tags cluster -v -count=1 -parallel 2 -timeout 240m -run '$(RUN)' ./tests/cluster/ $(FLAGS)

test-kubespray: dist
	go test -tags kubespray -v -count=1 -parallel 2 -timeout 360m -run '$(RUN)' ./tests/kubespray/ $(FLAGS)

test-vm: dist
	go test -tags vm -v -count=1 -timeout 90m -run '$(RUN)' ./tests/vm/

bench: dist
	go test -tags bench -v -count=1 -timeout 60m ./tests/bench/

bench-cluster: dist
	go test -tags cluster -v -run '^$$' -bench '$(RUN)' -benchtime 5x -timeout 180m ./tests/cluster/ $(FLAGS)

fuzz:
	for package in takeover ansible kubevip release varsfile; do \
		go test -run '^$$' -fuzz . -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x ./module/internal/$$package || exit 1; \
	done

lint:
	@scripts/get-tools lint
	@unformatted=$$(gofmt -l module templates tests); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet -tags cluster,bench,kubespray,vm ./...
	golangci-lint run
	ruff check .
	ruff format --check --quiet .
	mypy
	scripts/lint-ansible

sanity: dist
	scripts/sanity

generate:
	go run ./module/generate

ansible:
	@scripts/get-tools ansible

clean:
	rm -rf bin dist .tools
