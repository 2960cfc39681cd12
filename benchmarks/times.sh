#!/usr/bin/env bash
# Times the prebuilt benchmarks in this script's folder on a GPU, and prints a table.
#
# Each figure is the least wall time of one launch and one wait, on data that is already on the device.
# The peak bandwidth is the best rate that any CUDA twin reaches.
set -uo pipefail
cd "$(dirname "$0")" || exit 1
export WARPLINE_DEVICE=${WARPLINE_DEVICE:-cuda} OMP_TARGET_OFFLOAD=mandatory
runs=${RUNS:-50}

if [[ $WARPLINE_DEVICE != cuda ]]; then
  echo "Times need a GPU, so this only checks Warpline's results."
  for program in */warpline; do
    "$program" || { echo "$program failed" && exit 1; }
  done
  exit
fi

measure() {
  for program in */warpline */cuda */clang; do
    [[ -x $program ]] || continue
    if figures=$("$program" "$runs"); then
      echo "${program%/*} ${program#*/} $figures"
    else
      echo "$program failed its check" >&2
      [[ $program == */clang ]] || return 1
    fi
  done
}

figures=$(measure) || exit 1
awk '
  function ratio(name, peer) {
    return (name, peer) in time ? sprintf("%.2f", time[name, peer] / time[name, "warpline"]) : "-"
  }
  function micros(name, compiler) {
    return (name, compiler) in time ? sprintf("%.1f", time[name, compiler] * 1e6) : "-"
  }
  {
    if (!($1 in bytes)) names[++count] = $1
    time[$1, $2] = $3
    bytes[$1] = $4
    if ($2 == "cuda" && $1 != "transfer" && $4 / $3 > peak) peak = $4 / $3
  }
  END {
    print "| Kernel | Warpline, us | CUDA, us | Clang, us | Speed / CUDA | Speed / Clang | GB/s | Of peak |"
    print "|---|---|---|---|---|---|---|---|"
    for (i = 1; i <= count; i++) {
      name = names[i]
      rate = bytes[name] / time[name, "warpline"]
      is_kernel = name != "latency" && name != "transfer"
      share = is_kernel && peak ? sprintf("%.0f%%", 100 * rate / peak) : "-"
      printf "| %s | %s | %s | %s | %s | %s | %.1f | %s |\n", name, micros(name, "warpline"),
        micros(name, "cuda"), micros(name, "clang"), ratio(name, "cuda"), ratio(name, "clang"),
        rate / 1e9, share
      for (p = split("cuda clang", peers); is_kernel && p; p--)
        if ((name, peers[p]) in time) {
          sum[peers[p]] += log(time[name, peers[p]] / time[name, "warpline"])
          terms[peers[p]]++
        }
    }
    printf "\nPeak bandwidth: %.1f GB/s\n", peak / 1e9
    for (peer in terms)
      printf "Speed against %s, as a geometric mean: %.2f\n", peer, exp(sum[peer] / terms[peer])
  }' <<<"$figures"
