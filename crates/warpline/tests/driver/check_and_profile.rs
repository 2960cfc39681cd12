//! `warpline check` and `warpline profile` as commands. `tests/check` has the checker's corpus.

use serde_json::Value;

use crate::project::{Project, assert_holds};

/// Its results never come back, and it sends the same input twice. It exits with its argument count.
const FORGETFUL: &str = r#"int printf(const char *, ...);
float in[64 * 64], out[64 * 64];
int main(int count, char **words) {
  in[1] = 5;
  for (int round = 0; round < 2; round++) {
#pragma omp target teams distribute parallel for collapse(2) map(to: in, out)
    for (int i = 0; i < 64; i++)
      for (int j = 0; j < 64; j++)
        out[j * 64 + i] = in[i * 64 + j];
  }
  printf("%g\n", out[64]);
  return count - 1;
}
"#;

fn project() -> Project {
    let project = Project::new();
    project.write("my \"code\"/forgetful.c", FORGETFUL);
    project
}

fn json(project: &Project, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project.path(name)).unwrap()).unwrap()
}

#[test]
fn check_shows_the_lines_and_the_fix() {
    let finished = project().attempt("WARPLINE_DEVICE=host warpline check my*/forgetful.c");
    assert_eq!((finished.status, &*finished.stdout), (Some(3), "0\n"), "{finished}");
    let pieces = [
        "error: the host reads `out`, which was last written on the device [stale-on-host]",
        "my \"code\"/forgetful.c:11",
        "out[j * 64 + i] = in[i * 64 + j];",
        "`out` is mapped `to` here",
        "map(from: out)",
        "warpline check: 1 error",
    ];
    assert_holds(&finished.stderr, &pieces);
}

#[test]
fn findings_do_not_depend_on_the_hosts_threads() {
    let project = Project::new();
    project.write("late.c", include_str!("../../../../tests/check/race_between_late_teams.c"));
    project.run("warpline cc -fwarpline-check late.c");
    let report = |threads| {
        project.attempt(&format!("WARPLINE_SIM_THREADS={threads} warpline check -- ./a.out")).stderr
    };
    let alone = report(1);
    assert_holds(&alone, &["another team", "4 errors"]);
    for threads in [2, 2, 7] {
        assert_eq!(report(threads), alone);
    }
}

#[test]
fn check_of_a_built_program_says_what_it_lacks() {
    let project = project();
    project.run("warpline cc my*/*.c -o plain; warpline cc -fwarpline-check my*/*.c -o checked");
    let plain = project.attempt("warpline check -- ./plain a b");
    assert_eq!(plain.status, Some(2), "{plain}");
    assert_holds(&plain.stderr, &["not built for checking", "-fwarpline-check", "no errors"]);
    assert_eq!(project.run("./checked 2>&1"), "0\n");

    let script = "warpline check --format sarif --output log -- sh -c './checked; ./checked'";
    assert_eq!(project.attempt(script).status, Some(3));
    let results = &json(&project, "log")["runs"][0]["results"];
    assert_eq!(results[0]["ruleId"], "stale-on-host");
    let is_unexpected = |it: &Value| it["level"] == "error" || it["ruleId"] == "checks-missing";
    assert!(!results.as_array().unwrap()[1..].iter().any(is_unexpected), "{results}");

    assert_holds(&project.run("warpline check -- true 2>&1"), &["nothing was checked"]);
    project.fails("warpline check -- ./absent", &["cannot run ./absent"]);
    project.fails("warpline check --format xml main.c", &["text, json, sarif"]);
}

#[test]
fn profile_points_at_the_redundant_copy_and_the_uncoalesced_line() {
    let project = project();
    let finished = project.attempt("warpline profile --json a --timeline=b my*/forgetful.c -- x");
    assert_eq!(finished.status, Some(1), "{finished}");
    let pieces = ["1 of 2 copies of `in` to the device", "forgetful.c:9 is uncoalesced"];
    assert_holds(&finished.stderr, &pieces);
    let directive = &json(&project, "a")["directives"][0];
    assert_eq!([&directive["line"], &directive["launches"]], [6, 2]);
    assert_holds(&finished.stderr, &["Estimate for an H100", "forgetful.c:6 has too few threads"]);
    assert_eq!(directive["estimate"]["limit"], "launch shape");
    assert!(directive["estimate"]["registers"].is_u64());
    assert_eq!(directive["bytes_to_device"], 4 * 64 * 64 * 4);
    let events = json(&project, "b")["traceEvents"].as_array().unwrap().clone();
    assert_eq!(events.iter().filter(|event| event["cat"] == "kernel").count(), 2);
}

#[test]
fn findings_in_fortran_give_components_indices_and_clauses() {
    let project = Project::new();
    project.write("a.F90", include_str!("../../../../tests/check/fortran_components.F90"));
    project.write("b.F90", include_str!("../../../../tests/check/fortran_private_arrays.F90"));
    let report = project.attempt("warpline check a.F90 || warpline check b.F90").stderr;
    let pieces = [
        "reads `weights(2)`",
        "reads `tiles(2)%u(3)`",
        "`!$omp target update from(tiles(2)%u)`",
        "`!$omp target enter data map(to: density)`",
        "add `private(slope, square)`",
        "`work(1, 3)`, in an array with the bounds (0:3, 1:2)",
        "warpline check: 2 errors",
    ];
    assert_holds(&report, &pieces);
}

#[test]
fn a_fortran_region_on_resident_arrays_copies_nothing() {
    let source = "\
type grid
  real, allocatable :: u(:, :)
end type
type(grid) :: g
real, allocatable :: v(:, :)
allocate(g%u(0:8, 4), v(9, 4), source=1.0)
!$omp target enter data map(to: g, v)
call add(g%u, v)
!$omp target
g%u(0, 1) = v(1, 1) + g%u(8, 4)
!$omp end target
!$omp target exit data map(from: g)
print '(f3.1)', g%u(0, 1)
contains
subroutine add(a, b)
  real :: a(:, :), b(:, :)
  !$omp target teams loop
  do j = 1, size(a, 2)
    a(:, j) = a(:, j) + b(9, j)
  end do
end subroutine
end
";
    let project = Project::new();
    project.write("a.f90", source);
    assert_eq!(project.run("warpline profile --json a a.f90"), "3.0\n");
    let profile = json(&project, "a");
    let directives = profile["directives"].as_array().unwrap().iter();
    let kernels: Vec<_> = directives.filter(|it| it["launches"] == 1).collect();
    assert_eq!(kernels.len(), 2);
    for kernel in kernels {
        assert_eq!([&kernel["bytes_to_device"], &kernel["bytes_from_device"]], [0, 0]);
    }
}
