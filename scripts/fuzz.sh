#!/usr/bin/env bash
# Fuzzes the readers with libFuzzer, on stable Rust. It needs a C++ compiler.
#
#     scripts/fuzz.sh [SECONDS [TARGET...]]
#
# Each of the targets (trees, nltk, gbnf, compiled) runs for SECONDS (600). An input that fails is
# kept in target/fuzz/findings, and running the target's binary on it shows the failure again.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(trees nltk gbnf compiled)

# With a target named, build scripts are left without the instrumentation.
host=$(rustc --print host-tuple)
coverage=-Cllvm-args=-sanitizer-coverage
RUSTFLAGS="-Cpasses=sancov-module $coverage-level=4 $coverage-inline-8bit-counters \
    $coverage-pc-table $coverage-trace-compares" \
    cargo build --manifest-path fuzz/Cargo.toml --target "$host" --target-dir target/fuzz

status=0
for target in "${targets[@]}"; do
    corpus=target/fuzz/corpus/$target
    mkdir -p "$corpus" target/fuzz/findings
    case $target in
    compiled) cp crates/grammar-core/tests/grammars/*.bin "$corpus" ;;
    *) cp fuzz/seeds/"$target"/* "$corpus" ;;
    esac
    "target/fuzz/$host/debug/$target" "$corpus" -max_total_time="$seconds" -max_len=1024 \
        -timeout=60 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
        -artifact_prefix="target/fuzz/findings/$target-" || status=1
done
exit $status
