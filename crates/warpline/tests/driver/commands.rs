//! `run`, `devices`, `--emit`, help and completions.

use crate::project::{ON_DEVICE, Project, assert_holds};

#[test]
fn run_passes_on_arguments_and_the_status() {
    let project = Project::new();
    project.write(
        "echo.cpp",
        "#include <cstdio>\nint main(int, char **argv) { std::puts(argv[1]); delete new int; return STATUS; }",
    );
    let finished = project.attempt("warpline run echo.cpp -DSTATUS=7 -- '--device a b'");
    assert_eq!((finished.status, &*finished.stdout), (Some(7), "--device a b\n"), "{finished}");
}

#[test]
fn run_takes_the_device_that_is_asked_for_or_says_which() {
    let project = Project::new();
    assert_eq!(project.run("warpline run main.c twice.c --device=host"), "42 on the host\n");
    let finished = project.attempt("env -u WARPLINE_DEVICE warpline run main.c twice.c");
    assert_holds(&finished.stderr, &["running on"]);
    project.fails("warpline run --device tpu main.c", &["auto, cuda, sim, cpu, host", "`tpu`"]);
}

#[test]
fn emit_writes_each_stage() {
    let project = Project::new();
    let source = project.run("warpline cc --emit=source main.c");
    assert!(source.contains("twice(") && !source.contains("#pragma omp"), "{source}");
    assert_holds(&project.run("warpline cc --emit=llvm main.c"), &["define", "@main("]);
    assert_holds(&project.run("warpline cc --emit=device-llvm main.c twice.c"), &["nvptx64"]);
    project.run("warpline cc --emit=ptx main.c twice.c -o k.ptx; grep -q .entry k.ptx; ptxas -arch=sm_90 k.ptx");
    assert_holds(&project.run("warpline explain main.c twice.c"), &["main.c:6"]);
}

#[test]
fn explain_gives_the_reasons_for_its_decisions() {
    let project = Project::new();
    project.write(
        "split.c",
        "void split(int *cells, int n) {
  if (n < 2) return;
#pragma omp parallel for
  for (int i = 0; i < n; i++) cells[i]++;
  split(cells, n / 2);
  cells[0]++;
}
int main(int count, char **words) {
  double least = 9, product = 1;
#pragma omp target teams distribute reduction(min: least) reduction(*: product)
  for (int i = 0; i < 8; i++) {
    int cells[64] = {0};
    split(cells, 8 * count);
    least = cells[i] < least ? cells[i] : least;
    product *= cells[i];
  }
  return least + product;
}
",
    );
    let decisions = [
        "split.c:10: target teams distribute",
        "generic, because a parallel region lies in the recursive function `split`",
        "count: firstprivate, passed as a kernel parameter (implicit)",
        "cells (256 bytes) is in shared memory, because a parallel region shares it",
        "least (line 10): warp shuffles, shared memory, then one atomic for each team",
        "product (line 10): warp shuffles, shared memory, then a buffer that the last team folds",
    ];
    assert_holds(&project.run("warpline explain split.c"), &decisions);
}

#[test]
fn help_and_completions_name_the_commands() {
    let project = Project::new();
    assert_holds(&project.run("warpline --help"), &["dispatch", "Examples:"]);
    assert_holds(&project.run("warpline run --help"), &["--device", "Example:"]);
    assert_holds(&project.run("warpline-c++ --help"), &["--emit=ptx", "Examples:"]);
    let completed = "source <(warpline completions bash); COMP_WORDS=(warpline dev); COMP_CWORD=1
        _warpline warpline dev warpline; echo $COMPREPLY";
    assert_eq!(project.run(completed), "devices\n");
    assert_eq!(project.attempt("warpline rnu").status, Some(2));
}

#[test]
fn devices_diagnoses_a_missing_or_wrong_clang() {
    let project = Project::new();
    assert_holds(&project.run("warpline devices"), &["sim", "clang version 22"]);
    assert_holds(
        &project.run("WARPLINE_LLVM=old warpline devices"),
        &["not usable", "no old/bin/clang"],
    );
    project.write("old/bin/clang", "").write("old/lib/clang/19/include/stddef.h", "");
    assert_holds(&project.run("WARPLINE_LLVM=old warpline devices"), &["is not version 22"]);
    project.fails("WARPLINE_LLVM=old warpline-cc main.c", &["is not version 22"]);
}

/// `cargo install` copies just these two files.
#[test]
fn the_two_executables_are_a_whole_installation() {
    let script = r#"mkdir bin; cp "$(which warpline)" "$(which warpline-cc)" bin
        export PATH=/usr/bin:/bin HOME=/proc/none XDG_CACHE_HOME= TMPDIR=$PWD
        bin/warpline --version >/dev/null
        bin/warpline-c++ -x c main.c twice.c; ./a.out
        readelf -d bin/warpline a.out | grep -o 'library: .*' | grep -vE 'lib(c|m|omp|stdc\+\+|gcc_s)\.so|ld-linux' || true"#;
    assert_eq!(Project::new().run(script), ON_DEVICE);
}
