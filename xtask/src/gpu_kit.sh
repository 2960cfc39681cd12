#!/usr/bin/env bash
# Runs Warpline's prebuilt device tests and benchmarks, and prints a table of each.
set -euo pipefail
shopt -s nullglob

usage() {
  echo "Usage: $0 [--device cuda|sim] [tests|benchmarks]" >&2
  exit 2
}

device=cuda
parts=(tests benchmarks)
while (($#)); do
  case $1 in
    --device) [[ ${2-} == cuda || ${2-} == sim ]] || usage; device=$2; shift ;;
    tests | benchmarks) parts=("$1") ;;
    *) usage ;;
  esac
  shift
done

kit=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The loader splits its path at colons and semicolons, which the kit's own path may hold.
ln -s "$kit/lib" "$work/lib"
export LD_LIBRARY_PATH=$work/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export WARPLINE_DEVICE=$device OMP_TARGET_OFFLOAD=mandatory KMP_BLOCKTIME=0
"$kit/lib/xz" --decompress --stdout "$kit/programs.tar.xz" | tar -x -C "$work"

# Says why, unless one executable of a test does what the files beside it say.
judge() {
  local executable=$1 status=0 environment arguments text rest
  cd "$(dirname "$executable")"
  mapfile -t environment < environment
  mapfile -t arguments < arguments
  timeout --kill-after=2 60 env "${environment[@]}" "$executable" "${arguments[@]}" \
    < /dev/null > "$executable.out" 2> "$executable.err" || status=$?
  if [[ $status == 124 ]]; then
    echo "it ran out of time"
  elif [[ $status != "$(< status)" ]]; then
    echo "it ended with status $status"
  fi
  rest=$(< "$executable.out")
  while IFS= read -r text; do
    [[ $rest == *"$text"* ]] || echo "its output lacks \`$text\`"
    rest=${rest#*"$text"}
  done < output
  while IFS= read -r text; do
    grep -qF -- "$text" "$executable.err" || echo "its messages lack \`$text\`"
  done < stderr
}

run_tests() {
  local topic executable complaint passed failed all_passed=0 all_failed=0
  printf '%-24s %8s %8s\n' topic passed failed
  for topic in "$work"/tests/*; do
    passed=0 failed=0
    for executable in "$topic"/*/default "$topic"/*/generic; do
      complaint=$(judge "$executable")
      if [[ -z $complaint ]]; then
        ((++passed))
        continue
      fi
      ((++failed))
      # Without the device every test would fail in the same way.
      if grep -q 'error: WARPLINE_DEVICE is' "$executable.err"; then
        cat "$executable.err" >&2
        exit 1
      fi
      {
        printf '\nFAILED %s: %s\n' "${executable#"$work"/tests/}" "$complaint"
        tail -q -n 10 "$executable.out" "$executable.err"
      } >> "$work/failures"
    done
    printf '%-24s %8d %8d\n' "${topic##*/}" "$passed" "$failed"
    all_passed=$((all_passed + passed)) all_failed=$((all_failed + failed))
  done
  printf '%-24s %8d %8d\n' total "$all_passed" "$all_failed"
  if ((all_failed)); then
    cat "$work/failures"
    outcome=1
  fi
}

outcome=0
echo "Device: $device"
if [[ $device == cuda ]] && command -v nvidia-smi > /dev/null; then
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || true
fi
for part in "${parts[@]}"; do
  echo
  if [[ $part == tests ]]; then
    run_tests
  elif [[ -x $work/benchmarks/run ]]; then
    "$work/benchmarks/run" || outcome=1
  else
    echo "This kit was packed without the benchmarks."
  fi
done
exit "$outcome"
