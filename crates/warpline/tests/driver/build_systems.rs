//! Make, CMake and Meson, with nothing changed but `CC` and `CXX`.

use crate::project::{ON_DEVICE, Project};

const COMPILERS: &str = "export CC=warpline-cc CXX=warpline-c++";

#[test]
fn make_builds_in_parallel_and_only_once() {
    let project = Project::new();
    project.write(
        "Makefile",
        "CFLAGS = -O2 -Wall -MD -MP -fopenmp -foffload=nvptx-none\nmain: main.o twice.o\n-include *.d\n",
    );
    let script = format!("{COMPILERS}; make -s -j2; make --question; ./main");
    assert_eq!(project.run(&script), ON_DEVICE);
}

#[test]
fn cmake_finds_the_compilers_and_openmp() {
    let project = Project::new();
    project.write("twice.cpp", "extern \"C\" int twice(int value) { return 2 * value; }");
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.19)
         project(demo C CXX)
         find_package(OpenMP 5.0 REQUIRED COMPONENTS C)
         add_library(twice STATIC twice.cpp)
         add_executable(main main.c)
         target_precompile_headers(main PRIVATE <stddef.h>)
         target_link_libraries(main twice OpenMP::OpenMP_C)",
    );
    let script =
        format!("{COMPILERS}; cmake -G Ninja -B build >&2; cmake --build build >&2; build/main");
    assert_eq!(project.run(&script), ON_DEVICE);
}

#[test]
fn meson_finds_the_compiler_and_openmp() {
    let project = Project::new();
    project.write(
        "meson.build",
        "project('demo', 'c')
twice = static_library('twice', 'twice.c')
executable('main', 'main.c', link_with: twice, dependencies: dependency('openmp'))\n",
    );
    let script = format!("{COMPILERS}; meson setup build >&2; ninja -C build >&2; build/main");
    assert_eq!(project.run(&script), ON_DEVICE);
}
