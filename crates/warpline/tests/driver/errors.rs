//! What one run reports of a file with several faults: each once, at the user's own words.

use crate::project::{Project, assert_holds};

/// The messages, and the text at each one's caret with its line number.
#[track_caller]
fn compile(name: &str, source: &str, flags: &str) -> (String, Vec<String>) {
    let project = Project::new();
    project.write(name, source);
    let finished = project.attempt(&format!("warpline-cc -c {flags} {name}"));
    assert_eq!(finished.status, Some(1), "{finished}");
    let said = finished.stderr;
    assert!(!said.contains("__omp") && !said.contains("__warpline"), "{said}");
    let caret = |line: &str| {
        let place = match line.trim_start().strip_prefix("--> ") {
            Some(place) => place,
            None => line.split_once(": error: ")?.0,
        };
        let numbers: Vec<usize> = place.split(':').filter_map(|part| part.parse().ok()).collect();
        let rest = &source.lines().nth(numbers[0] - 1)?[numbers[1] - 1..];
        let word = rest.split(|c: char| !c.is_alphanumeric()).next()?;
        Some(format!("{} {word}", numbers[0]))
    };
    let carets: Vec<_> = said.lines().filter_map(caret).collect();
    assert_eq!(said.matches("error: ").count(), carets.len(), "{said}");
    (said, carets)
}

#[test]
fn every_step_reports_its_errors() {
    let source = "struct S { int m; };
void f(int n, int *a, struct S s) {
#pragma omp parallel for shedule(static)
  for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp parallel private(n, cuont)
  a[0] = 0;
#pragma omp parallel for
  for (int i = 1; i < n; i *= 2) a[i] = 0;
#pragma omp parallel reduction(+ : n, s)
  s.m++;
#pragma omp parallel for private(n) schedule(dynamic, s)
  for (int i = 0; i < 8; i++) a[i] = 0;
#pragma omp single
}
";
    for flags in ["", "-Wall -fdiagnostics-print-source-range-info -fno-show-column"] {
        let (said, carets) = compile("a.c", source, flags);
        assert_eq!(carets, ["3 shedule", "5 cuont", "8 i", "9 s", "11 s", "13 single"], "{said}");
    }
}

#[test]
fn an_invalid_directive_causes_no_other_error() {
    let source = "struct S { int m; };
void f(int n, int *a, struct S s) {
#pragma omp parallel default(none) shared(a)
#pragma omp for privat(n)
  for (int i = 0; i < 8; i++) a[i] = n = i;
#pragma omp parallel sectons
  {
#pragma omp section
    a[0] = 0;
  }
#pragma omp parallel default(none) shared(nothing)
  a[0] = n;
#pragma omp for ordered(1)
  for (int i = 0; i < n; i++) {
#pragma omp ordered depend(sink : i - 1)
#pragma omp ordered depend(sorce)
  }
#pragma omp declare reduction(join : struct S : omp_out.m += omp_in.m) initialiser(omp_priv = {0})
#pragma omp parallel reduction(join : s) reduction(+ : n)
  s.m++;
}
";
    let (said, carets) = compile("a.c", source, "");
    assert_eq!(
        carets,
        ["4 privat", "6 sectons", "11 nothing", "16 sorce", "18 initialiser"],
        "{said}"
    );
}

#[test]
fn an_error_in_plain_code_hides_only_its_own_function() {
    let source = "void f(int n) {
  unknown x;
#pragma omp parallel private(x)
  n++;
}
void g(int n) {
#pragma omp parallel default(none)
  n++;
}
";
    let (said, carets) = compile("a.cpp", source, "");
    assert_eq!(carets, ["8 n", "2 unknown"], "{said}");
}

#[test]
fn a_skipped_declaration_is_not_missed_in_a_clause() {
    let source = "void f(void) {
  int first = 1 2, second;
#pragma omp parallel private(second)
  ;
}
";
    let (said, carets) = compile("a.c", source, "");
    assert_eq!(carets, ["2 "], "{said}");
}

#[test]
fn variants_are_no_redefinitions_beside_an_error() {
    let source = "int width(void) { return 1; }
#pragma omp begin declare variant match(device = {kind(gpu)})
int width(void) { return 32; }
#pragma omp end declare variant
int f(void) { return missing; }
";
    let (said, carets) = compile("a.c", source, "");
    assert_eq!(carets, ["5 missing"], "{said}");
}

#[test]
fn an_error_in_an_instance_names_the_call() {
    let source = "template <class T> void sum(T total, int n) {
#pragma omp parallel num_threads(n) reduction(+ : total)
  n = 0;
}
struct Plain {};
void f() { sum(Plain(), 2); }
";
    let (said, carets) = compile("a.cpp", source, "");
    assert_eq!(carets, ["2 total"], "{said}");
    assert_holds(&said, &["a.cpp:6:12", "sum<Plain>"]);
}

#[test]
fn warnings_about_directives_obey_the_quiet_flag() {
    let project = Project::new();
    project.write("a.c", "int a[4];\nvoid f(void) {\n#pragma omp target update to(a[2 : 4])\n}\n");
    assert_holds(&project.run("warpline-cc -c a.c 2>&1"), &["warning: `a[2 : 4]` goes beyond"]);
    assert_eq!(project.run("warpline-cc -w -c a.c 2>&1"), "");
}
