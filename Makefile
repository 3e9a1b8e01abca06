# Subjects for `make bench` and `make forks`: bundled names, subject folders, or a folder of subjects.
SUBJECTS ?=
# For `make gnu`: GNU's own .tar.xz files, in place of a download from Debian.
TARBALLS ?=
# The Python checks run when these are installed, as they are in CI.
RUFF ?= $(shell command -v ruff)
MYPY ?= $(shell command -v mypy)

.PHONY: build demo gnu test bench times forks fuzz

build:
	cargo build --release --locked

demo: build
	cargo run --release --locked --quiet -- replicate --out results

gnu:
	@scripts/get_gnu.sh $(TARBALLS)

test:
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	cargo clippy --locked --all-targets -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib --quiet
	$(if $(RUFF),$(RUFF) check --no-cache scripts && $(RUFF) format --no-cache --check scripts)
	$(if $(MYPY),$(MYPY) --strict --cache-dir target/mypy scripts)
	cargo test --locked

bench:
	cargo bench --locked --bench ratios -- $(SUBJECTS)

times: build
	scripts/time_commands.py target/release/faultlab

forks:
	cargo bench --locked --bench forks -- $(SUBJECTS)

fuzz:
	fuzz/run.sh
