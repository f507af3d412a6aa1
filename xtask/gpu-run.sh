#!/usr/bin/env bash
# Runs a bundle made by `cargo xtask gpu-bundle`, which copies this file there as `run`.
set -uo pipefail
shopt -s nullglob
cd "$(dirname "${BASH_SOURCE[0]}")" || exit
export CUDA_CHECK_BUNDLE=$PWD

usage() {
    cat <<'END'
usage: run [STEP...] [-- ARGUMENT...]

  any-cuda         one panic=abort program on each bundled runtime, and on none
  driver-symbols   every declared driver symbol resolves in the real driver
  doctor           cuda-check doctor
  examples         each example
  tests            the GPU tests
  benches          each benchmark
  tests-on-VERSION the GPU tests on one bundled runtime, which has no cuFFT or cuBLAS beside it
  sanitizer        the GPU tests under compute-sanitizer

Without steps, the first six run, as far as the bundle holds them. The arguments go to each test
binary, example or benchmark: `run tests-on-11.8 -- buffer` runs the tests with buffer in their name.
END
}

failures=()
attempts=0

attempt() {
    echo "== $*"
    attempts=$((attempts + 1))
    "$@" || failures+=("$* (exit $?)")
}

any_cuda() {
    [[ -x bin/any_cuda ]] || return 0
    local folder empty
    for folder in cudart/*; do
        attempt env CUDA_CHECK_PATH="$PWD/$folder" bin/any_cuda "${folder#cudart/}" --gpu
    done
    empty=$(mktemp -d)
    attempt env CUDA_CHECK_PATH="$empty" bin/any_cuda none
    rmdir "$empty"
}

driver_symbols() {
    python3 - <<'END'
import ctypes, sys
driver = ctypes.CDLL("libcuda.so.1")
symbols = open("driver-symbols").read().split()
missing = [symbol for symbol in symbols if not hasattr(driver, symbol)]
print(len(symbols) - len(missing), "of", len(symbols), "symbols resolve", *missing)
sys.exit(bool(missing))
END
}

# Runs each test binary through the given command, if any.
tests() {
    local program
    for program in tests/*; do
        # One at a time, since some tests fill the GPU or measure its free memory.
        attempt env RUST_TEST_THREADS="${RUST_TEST_THREADS:-1}" "$@" "$program" --include-ignored "${arguments[@]}"
    done
}

# Runs each program of a folder with the given arguments.
programs() {
    local program
    for program in "$1"/*; do
        [[ $program == *.so ]] || attempt "$program" "${@:2}" "${arguments[@]}"
    done
}

step() {
    case $1 in
    any-cuda) any_cuda ;;
    driver-symbols) attempt driver_symbols ;;
    doctor) [[ ! -x bin/cuda-check ]] || attempt bin/cuda-check doctor ;;
    examples) programs examples ;;
    tests) tests ;;
    benches) programs benches --bench ;;
    tests-on-*) [[ ! -d cudart/${1#tests-on-} ]] || tests CUDA_CHECK_PATH="$PWD/cudart/${1#tests-on-}" ;;
    # The tests provoke failing calls on purpose, so only bad accesses and leaks count.
    sanitizer) tests compute-sanitizer --target-processes all --leak-check full --report-api-errors no --error-exitcode 1 ;;
    *) echo "run: there is no step '$1'" >&2; usage >&2; exit 2 ;;
    esac
}

steps=()
while [[ $# -gt 0 && $1 != -- ]]; do
    [[ $1 != -h && $1 != --help ]] || { usage; exit 0; }
    steps+=("$1")
    shift
done
arguments=("${@:2}")

named=${#steps[@]}
((named)) || steps=(any-cuda driver-symbols doctor examples tests benches)
for name in "${steps[@]}"; do
    before=$attempts
    step "$name"
    if ((attempts == before)); then
        echo "== $name: not in this bundle"
        ((!named)) || failures+=("$name (not in this bundle)")
    fi
done

if ((${#failures[@]})); then
    printf 'FAILED: %s\n' "${failures[@]}"
    exit 1
fi
echo "all $attempts passed"
