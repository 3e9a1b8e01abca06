#!/usr/bin/env bash
# Fuzzes each named target, or all of them, from seeds made of our own fixtures.
# Needs cargo-fuzz and a C++ compiler. Findings are left in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${FUZZ_SECONDS:-300}
fixtures=../tests/fixtures
sift=$fixtures/unix/sift
wordscore=$fixtures/siemens/wordscore

seed() {
  local to=corpus/$1
  mkdir -p "$to"
  case $1 in
    gcov_text)
      cp $fixtures/gcov/*/*.gcov "$to"
      echo '{"format_version":"1","files":[{"file":"m.c","functions":[{"name":"f","start_line":1,"end_line":2,"execution_count":1}],"lines":[{"line_number":1,"function_name":"f","count":1,"branches":[{"count":1}]}]}]}' >"$to/json" ;;
    gcno | gcda) cp $fixtures/gcov/releases/*."$1" "$to" ;;
    plans)
      cp $wordscore/testplans.alt/universe $sift/testplans.alt/v?/* "$to"
      printf '%s\n' "a 'b c' < a" '<<< "text\n"' '$ s a | s > out' '# comment' >"$to/own" ;;
    fault_matrices) cp $wordscore/info/* $sift/info/v1/* $sift/versions.alt/versions.seeded/v1/{FaultSeeds.h,Makefile} "$to" ;;
    exchange)
      printf '#tests\na PASSED\nb FAILED\n\n#uuts\nm.c:9 | 0\nm.c:2\n\n#matrix\n1 4 0 0\n0 2 1 3\n' >"$to/tcm"
      printf '1 2 7\n3\n' >"$to/fast"
      printf '1 0 +\n1 1 -\n' >"$to/matrix"
      printf 'name\nm$c#f():1\nm$c#f():2:0\n' >"$to/spectra"
      printf 'name,outcome,runtime,stacktrace\na,PASS,1,\nb,FAIL,1,\n' >"$to/tests"
      printf 'version;test;verdict\nv1;t1;pass\nv1;t2;FAILED\n' >"$to/verdicts" ;;
    store) find $fixtures/store -name '*.batch' -exec cp {} "$to" \; ;;
    source)
      cp $fixtures/mutable.c $fixtures/gcov/sample.c "$to"
      sed 's/</<=/' $fixtures/mutable.c | { diff -u --label a/p.c --label b/p.c $fixtures/mutable.c - || true; } >"$to/patch"
      echo 'max(ef, 1e2)^2 / sqrt(ep + -nf * F)' >"$to/formula" ;;
  esac
}

# The parsers hold no unsafe code, so no sanitizer is needed, nor a nightly compiler.
options=(--fuzz-dir . --sanitizer none --debug-assertions --codegen-units 16)
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
targets=${*:-$(cargo fuzz list --fuzz-dir .)}
for target in $targets; do
  seed "$target"
  cargo fuzz run "${options[@]}" "$target" -- -max_total_time="$seconds" -max_len=16384 -len_control=0 \
    -timeout=10 -rss_limit_mb=1024 -print_final_stats=1
done
