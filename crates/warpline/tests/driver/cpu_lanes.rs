//! Which regions run in lanes on the CPU, as `explain` says, and what the flags change.

use crate::project::{Project, assert_holds};

const REGIONS: &str = r#"#include <math.h>
#include <omp.h>
float x[4096], y[4096];
void elsewhere(int);
void regions(int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int k = 0; k < i % 7; k++) y[i] = sin(x[i] + y[i]);
#pragma omp target teams num_teams(16) thread_limit(256)
  {
    float tile[256];
#pragma omp parallel
    {
      int own = omp_get_thread_num(), at = omp_get_team_num() * 256 + own;
      tile[own] = x[at];
#pragma omp barrier
      y[at] = tile[255 - own];
    }
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
#pragma omp critical
    y[0] += x[i];
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) elsewhere(i);
}
"#;

#[test]
fn explain_says_how_each_region_runs_on_the_cpu() {
    let project = Project::new();
    project.write("regions.c", REGIONS);
    project.write("other.c", "void elsewhere(int i) {}\n");
    let lines = [
        "the threads of line 6 run in 16 lanes with AVX2 and 16 lanes with AVX-512\n",
        "the threads of line 12 run in 16 lanes with AVX2 and 16 lanes with AVX-512, cut at 1 barrier",
        "the threads of line 20 run without lanes, because it takes a lock (regions.c:22)",
        "teams across cores; system threads and no lanes, because it calls `elsewhere`, which is not \
         defined in this file (regions.c:25)",
    ];
    assert_holds(&project.run("warpline explain -g regions.c other.c"), &lines);
}

#[test]
fn flags_choose_the_instruction_sets() {
    let project = Project::new();
    project.write("regions.c", REGIONS);
    let registers = |flags: &str| {
        let assembly = project.run(&format!("warpline cc -O2 {flags} -S regions.c -o -"));
        ["%ymm", "%zmm"].map(|name| assembly.contains(name))
    };
    assert_eq!(registers(""), [true, true]);
    assert_eq!(registers("-march=haswell"), [true, false]);
    assert_eq!(registers("-mno-avx2"), [false, false]);
    assert_eq!(registers("-fno-openmp-lanes"), [false, false]);
}

#[test]
fn lanes_keep_results_under_flags_for_size_and_strict_rounding() {
    let project = Project::new();
    let source = r#"#include <stdio.h>
__attribute__((optnone)) int main(int one, char **) {
  float x = 1 + 0x1p-13f * one, rest[64];
#pragma omp target teams distribute parallel for map(from: rest)
  for (int i = 0; i < 64; i++) rest[i] = (x + i) * (x + i) - 1;
  printf("%a\n", rest[0]);
}
"#;
    project.write("square.c", source);
    for flags in ["-Os", "-Oz", "-O2 -frounding-math"] {
        let build = format!("warpline cc {flags} -fopenmp-force-lanes square.c");
        // A fused product would leave 0x1.0004p-12.
        assert_eq!(project.run(&format!("{build}; WARPLINE_DEVICE=host ./a.out")), "0x1p-12\n");
    }
}

#[test]
fn a_check_that_ends_the_program_keeps_the_lanes_together() {
    let project = Project::new();
    let source = r#"#include <assert.h>
#include <omp.h>
int main(int count, char **) {
  int sums[64], swapped[64];
#pragma omp target teams num_teams(1) thread_limit(64) map(alloc: sums) map(from: swapped)
#pragma omp parallel num_threads(64)
  {
    int own = omp_get_thread_num(), sum = 0;
    for (int k = 0; k < 8 + count; k++) {
      assert(own * k != 10 * 37 || count == 1);
      sum += own * k;
    }
    sums[own] = sum;
#pragma omp barrier
    swapped[own] = sums[63 - own];
  }
  return swapped[0] != 63 * 36;
}
"#;
    project.write("checked.c", source);
    let flags = "-O2 -fopenmp-force-lanes checked.c";
    assert_holds(&project.run(&format!("warpline explain {flags}")), &["lanes with AVX2"]);
    project.run(&format!("warpline cc {flags}; WARPLINE_DEVICE=host ./a.out"));
    project.fails("WARPLINE_DEVICE=host ./a.out far enough || exit 1", &["checked.c:10"]);
}

#[test]
fn the_counter_of_an_inner_simd_loop_is_the_same_in_all_lanes() {
    let project = Project::new();
    let source = r#"void sums(int n, int m, float *weights, float *out) {
#pragma omp target teams distribute parallel for map(weights[:m], out[:n])
  for (int i = 0; i < n; i++) {
    float parts[400];
#pragma omp simd
    for (int k = 0; k < m; k++) parts[k] = weights[k] * out[i];
    out[i] = parts[m / 2];
  }
}
"#;
    project.write("sums.c", source);
    let flags = "-O2 -march=x86-64-v4 -fopenmp-force-lanes --emit=llvm";
    let code = project.run(&format!("warpline cc {flags} sums.c -o -"));
    assert!(code.contains("store <16 x float>") && !code.contains("masked.scatter"), "{code}");
}

#[test]
fn a_simd_loop_that_fills_the_vectors_is_left_to_llvm() {
    let project = Project::new();
    let source = r#"void sums(int n, int m, float *weights, float (*out)[32]) {
#pragma omp target teams distribute parallel for map(weights[:m], out[:n])
  for (int i = 0; i < n; i++) {
    float parts[32];
    __builtin_memcpy(parts, out[i], sizeof parts);
    for (int j = 0; j < m; j++)
#pragma omp simd
      for (int k = 0; k < 32; k++) parts[k] = parts[k] * parts[k] + weights[j];
    __builtin_memcpy(out[i], parts, sizeof parts);
  }
}
"#;
    project.write("sums.c", source);
    assert_holds(&project.run("warpline explain -O2 sums.c"), &["estimated to be no faster"]);
}
