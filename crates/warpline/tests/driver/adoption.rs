//! `warpline check` as a project's gate: baselines, findings by cause, and the recipes in `docs/ci.md`.

use serde_json::Value;

use crate::project::{Project, assert_holds};

const GUIDE: &str = include_str!("../../../../docs/ci.md");

/// One missing copy spoils two reads.
const FORGETFUL: &str = r#"int printf(const char *, ...);
int out[8], more[8];
int main(void) {
#pragma omp target map(to: out) map(from: more)
  for (int i = 0; i < 8; i++)
    out[i] = more[i] = 1;
  printf("%d\n", out[1]);
  printf("%d\n", out[2]);
  printf("%d\n", more[1]);
}
"#;

const LIBRARY: &str = r#"template <class T> void fill(T *values, int count) {
#pragma omp target teams distribute parallel for map(to: values[0:count])
  for (int i = 0; i < count; i++)
    values[0] = i;
}
template <class F> void launch(int count, F body) {
#pragma omp target teams distribute parallel for firstprivate(body)
  for (int i = 0; i < count; i++)
    body(i);
}
template <class F> void each(int count, F body) { launch(count, body); }
"#;

const USER: &str = r#"#include "library.hpp"
int main() {
  static int numbers[64], *cells = numbers;
  fill(numbers, 64);
  fill(numbers + 1, 63);
  int *p = cells;
#pragma omp target data map(tofrom: p[0:64]) use_device_ptr(p)
  {
    each(64, [=](int i) { p[i] = i; });
    each(64, [=](int i) { p[i] *= p[i]; });
  }
}
"#;

fn json(project: &Project, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project.path(name)).unwrap()).unwrap()
}

/// The guide's first block in a language.
fn recipe(language: &str) -> &'static str {
    GUIDE.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn a_baseline_hides_old_findings_wherever_their_lines_go() {
    let project = Project::new();
    project.write("src/old.c", FORGETFUL);
    let first = project.run("warpline check --write-baseline known src/old.c -o old 2>&1");
    assert_holds(&first, &["likewise", "warpline check: 1 error", "known now holds 2"]);
    project.attempt("warpline check --format json --output report -- ./old");
    assert_holds(&project.run("warpline check --baseline report -- ./old 2>&1"), &["hides 2"]);
    // As the first release wrote it.
    let saved = r#"{"version": 1, "findings": [{"kind": "stale-on-host", "severity": "error", "message": "",
        "variable": "out", "file": "src/old.c", "line": 7, "help": "", "places": []}]}"#;
    let finished =
        project.write("saved", saved).attempt("warpline check --baseline saved -- ./old");
    assert_holds(&finished.stderr, &["src/old.c:8", "1 new error; the baseline hides 1 finding"]);

    let moved = FORGETFUL
        .replace("  printf", "\n\tprintf")
        .replace("[1]);", "[1]); // first")
        .replace('\n', "\r\n");
    project.write("moved/old.c", format!("\u{feff}// A new first line.\n{moved}"));
    project.run("sed -i 's/$/\\r/' known; mkdir build; cd build; warpline cc -fwarpline-check ../moved/old.c");
    let again = project.run("warpline check --baseline known -- build/a.out 2>&1");
    assert_holds(&again, &["no new errors; the baseline hides 2 findings"]);

    let repeated = "  printf(\"%d\\n\", out[1]);\n}";
    project.write(
        "src/old.c",
        FORGETFUL.replace("from: more", "to: more").replace("\n}", &format!("\n{repeated}")),
    );
    let finished = project.attempt("warpline check --baseline known src/old.c");
    assert_eq!(finished.status, Some(3), "{finished}");
    assert_holds(&finished.stderr, &["src/old.c:9", "src/old.c:10", "2 new errors"]);
}

#[test]
fn one_missing_wait_is_one_finding() {
    let source = "int a, b, c, d;\nint main(void) {\n#pragma omp target data map(a, b, c, d)\n{
        #pragma omp target nowait map(a, b)\n{\na = 1;\nb = 2;\n}
        #pragma omp target map(a, c)\nc = a;
        #pragma omp target map(b, d)\nd = b;
        #pragma omp taskwait\n}\n}\n";
    let finished = Project::new().write("late.c", source).attempt("warpline check late.c");
    assert_holds(&finished.stderr, &["[task-race]", "c = a;", "d = b;", "warpline check: 1 error"]);
}

#[test]
fn a_baseline_that_cannot_be_trusted_is_an_error() {
    let project = Project::new();
    let cases = [
        ("", "damaged"),
        (r#"{"format": "warpline-baseline", "version": 1, "findings": [{"kind": "#, "damaged"),
        (
            r#"{"format": "warpline-baseline", "version": 1, "findings": [{"kind": 3}]}"#,
            "finding 1 is damaged",
        ),
        (r#"{"format": "warpline-baseline", "version": 2, "findings": []}"#, "it has version 2"),
        ("[]", "not from `--write-baseline`"),
    ];
    for (text, why) in cases {
        project
            .write("known", text)
            .fails("warpline check --baseline known -- true", &["baseline known", why]);
    }
    project.fails("warpline check --baseline absent -- true", &["cannot use the baseline absent"]);
    // A crash leaves the rest unchecked, so it is never accepted.
    let crash = "warpline check --write-baseline new -- sh -c 'kill -SEGV $$'";
    assert_eq!(project.attempt(crash).status, Some(3));
}

#[test]
fn a_librarys_template_is_put_down_to_its_callers() {
    let project = Project::new();
    project.write("library.hpp", LIBRARY).write("user.cpp", USER);
    let finished = project.attempt("warpline check user.cpp");
    let pieces = ["library.hpp:4", "user.cpp:4", "called from here", "fill(numbers + 1, 63);"];
    assert_holds(&finished.stderr, &pieces);

    let finished = project.attempt("warpline profile --top 2 --json profile user.cpp");
    assert_holds(&finished.stderr, &["3 more", "`--top N` shows more"]);
    let directives = json(&project, "profile")["directives"].as_array().unwrap().clone();
    let kernels = directives.iter().filter(|it| it["launches"] == 1 && it["estimate"].is_object());
    let rows: Vec<_> = kernels.map(|it| [&it["line"], &it["caller"]["line"]]).collect();
    assert_eq!(rows, [[2, 4], [2, 5], [7, 9], [7, 10]]);
}

#[test]
fn the_recipes_for_ctest_and_for_a_workflow_work() {
    let project = Project::new();
    project
        .write("CMakeLists.txt", recipe("cmake"))
        .write("solver.c", FORGETFUL)
        .write("small.txt", "");
    // The workflow's steps that need no service: those with a block of commands.
    let blocks = recipe("yaml").split("run: |\n").skip(1);
    let commands =
        blocks.flat_map(|block| block.lines().take_while(|line| line.starts_with("          ")));
    let workflow = commands.collect::<Vec<_>>().join("\n");
    project.write(
        "check-baseline.json",
        r#"{"format": "warpline-baseline", "version": 1, "findings": []}"#,
    );
    assert_eq!(project.attempt(&workflow).status, Some(3));
    let result = &json(&project, "warpline.sarif")["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "solver.c");

    let failed = project.attempt("ctest --test-dir build --output-on-failure");
    assert!(!failed.succeeded(), "{failed}");
    assert_holds(&failed.stdout, &["stale-on-host", "solver.c:7"]);
    project.run("warpline check --write-baseline check-baseline.json -- build/solver small.txt");
    project.run(&format!("ctest --test-dir build\n{workflow}"));
}
