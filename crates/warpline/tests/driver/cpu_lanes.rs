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
