//! `warpline fc`: its flags, its module files, its failures, and build systems with only `FC` changed.

use crate::project::{ON_DEVICE, Project, assert_holds};

/// Prints `42 on the device` if its region ran there.
const MAIN: &str = "program main
  use doubling
  use omp_lib
  integer :: value = 21
  logical :: on_host
  !$omp target map(value, on_host)
  value = twice(value)
  on_host = omp_is_initial_device()
  !$omp end target
  print '(i0, 2a)', value, ' on the ', trim(merge('host  ', 'device', on_host))
end
";

const MODULE: &str = "module doubling
#include \"factor.h\"
contains
  integer function twice(value)
    integer :: value
    twice = FACTOR * value
  end function
end module
";

fn project() -> Project {
    let project = Project::new();
    project.write("main.f90", MAIN).write("twice.F90", MODULE);
    project.write("factor.h", "#define FACTOR 2\n");
    project
}

#[test]
fn modules_are_compiled_before_their_users_and_not_left_behind() {
    let project = project();
    let output = project.run("warpline run main.f90 twice.F90; ls; warpline explain *.[fF]90");
    assert!(output.starts_with(ON_DEVICE) && !output.contains(".mod"), "{output}");
    assert_holds(&output, &["main.f90:6"]);
    // An earlier build's module file would hide one in the scratch folder.
    project.write("old.f90", "module doubling\nend module\n");
    let script = "warpline fc -fsyntax-only old.f90; warpline profile main.f90 twice.F90 2>&1";
    assert_holds(&project.run(script), &[ON_DEVICE, "main.f90:6"]);
}

#[test]
fn make_learns_the_order_and_the_included_files() {
    let project = project();
    project.write(
        "Makefile",
        "FFLAGS = -O2 -Wall -Wextra -Werror -fopenmp -foffload=nvptx-none -ffree-line-length-none -Jmodules
main: main.o twice.o ; $(FC) $(FFLAGS) $^ -o $@
%.o: %.f90 ; $(FC) $(FFLAGS) -c $<
%.o: %.F90 ; $(FC) $(FFLAGS) -c $<
modules/doubling.mod: twice.o ;
rules: ; mkdir modules; $(FC) $(FFLAGS) -M main.f90 twice.F90 > $@
include rules\n",
    );
    let output = project.run("make -s -j2 FC=warpline-fc; ./main; cat rules");
    let rules =
        "main.o: main.f90 modules/doubling.mod\ntwice.o modules/doubling.mod: twice.F90 factor.h\n";
    assert_eq!(output, format!("{ON_DEVICE}{rules}"));
}

#[test]
fn cmake_finds_the_compiler_and_openmp() {
    let project = project();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.19)
         project(demo Fortran)
         find_package(OpenMP REQUIRED)
         add_library(twice STATIC twice.F90)
         add_executable(main main.f90)
         target_link_libraries(main twice OpenMP::OpenMP_Fortran)",
    );
    let script = "FC=warpline-fc cmake -G Ninja -B build >&2; cmake --build build >&2; build/main";
    assert_eq!(project.run(script), ON_DEVICE);
}

#[test]
fn meson_finds_the_compiler_and_openmp() {
    let project = project();
    project.write(
        "meson.build",
        "project('demo', 'fortran')
executable('main', 'main.f90', 'twice.F90', dependencies: dependency('openmp'))\n",
    );
    let script = "FC=warpline-fc meson setup build >&2; ninja -C build >&2; build/main";
    assert_eq!(project.run(script), ON_DEVICE);
}

#[test]
fn an_mpi_that_was_built_for_gfortran_works() {
    let project = Project::new();
    project.write(
        "sum.f90",
        "use mpi, only: mpi_init, mpi_allreduce, mpi_finalize, mpi_comm_world, mpi_in_place, mpi_integer, mpi_sum
         call mpi_init(ierror)
         !$omp target map(from: k)
         k = 42
         !$omp end target
         call mpi_allreduce(mpi_in_place, k, 1, mpi_integer, mpi_sum, mpi_comm_world, ierror)
         call mpi_finalize(ierror)
         print '(i0)', k
         end
         subroutine with_the_header
         include 'mpif.h'
         end",
    );
    let script = "OMPI_FC=warpline-fc mpif90 sum.f90; OMPI_MCA_ess_singleton_isolated=1 ./a.out";
    assert_eq!(project.run(script), "42\n");
}

#[test]
fn other_compilers_flags_keep_their_meanings() {
    let project = Project::new();
    let long_line = format!("      x = {}1.0 / 3", " ".repeat(80));
    project.write(
        "old style.f",
        format!(
            "\u{feff}C     r\u{e9}el\r\n      INCLUDE 'omp_lib.h'\r\n      real a(4)\r\n{long_line}\r\n      \
             do concurrent (i = 1:4)\r\n      a(i) = x * SCALE\r\n      end do\r\n      \
             print '(i0,f4.1)', kind(x), a(4)\r\n      end"
        ),
    );
    // Those of fpm's two profiles for gfortran, and the way that it names the modules' folder for any other.
    let flags = "-Wall -Wextra -fPIC -fmax-errors=1 -g -fcheck=bounds -fcheck=array-temps -fbacktrace \
                 -fcoarray=single -O3 -Wimplicit-interface -funroll-loops -Werror=implicit-interface -module . \
                 -march=x86-64-v2 -Wno-such-warning -cpp -DSCALE=6 -r8 -ffixed-line-length-132 -stdpar=gpu";
    let finished = project.attempt(&format!(
        "warpline fc {flags} 'old style.f'; ./a.out; warpline fc {flags} --emit=ptx 'old style.f' | grep -c entry"
    ));
    assert!(finished.succeeded() && finished.stdout.starts_with("8 2.0\n"), "{finished}");
    assert_holds(&finished.stderr, &["ignoring `-fcheck=bounds`"]);
    project
        .fails("warpline fc -c -finit-local-zero 'old style.f'", &["changes what a program means"]);
    project.fails("warpline fc -c -fdefualt-real-8 'old style.f'", &["unknown argument"]);
}

#[test]
fn do_concurrent_on_the_host_has_its_own_scalars_and_shares_no_work_array() {
    let project = Project::new();
    let source = |scratch: &str| {
        format!(
            "call outer\nend\nsubroutine outer\nreal a(9000), t, work(99)\nt = 5\ncall inner\n\
             print '(2(i0,1x))', count(a == [(i, i = 1, 9000)]), nint(t)\ncontains\nsubroutine inner\n\
             do concurrent (j = 1:9000)\n{scratch} = j\na(j) = {scratch}\nend do\nend\nend\n"
        )
    };
    project.write("scalar.f90", source("t"));
    project.write("array.f90", source("work(2)"));
    let finished =
        project.attempt("warpline fc -fdo-concurrent-to-openmp=host scalar.f90; ./a.out");
    assert_eq!(finished.stdout, "9000 5\n", "{finished}");
    project.fails(
        "warpline fc -fdo-concurrent-to-openmp=host array.f90",
        &["array.f90:10: error", "use the same part of"],
    );
}

#[test]
fn what_flang_lacks_is_an_error_at_its_line() {
    let project = Project::new();
    project.write("lacking.f90", "subroutine s(x)\nx = 1\n!$omp error at(execution)\nend\n");
    let finished = project.attempt("warpline fc -c lacking.f90");
    assert_eq!(finished.status, Some(1));
    assert!(
        finished.stderr.starts_with("lacking.f90:3: error: Flang has not implemented"),
        "{finished}"
    );
    assert!(!finished.stderr.contains("LLVM") && !project.path("lacking.o").exists(), "{finished}");
}

#[test]
fn only_fortran_needs_flang() {
    let project = project();
    let llvm = warpline_toolchain::Toolchain::find().unwrap();
    let without = format!(
        "mkdir -p llvm/bin; ln -sf {0}/lib llvm; ln -sf {0}/bin/clang llvm/bin; export WARPLINE_LLVM=$PWD/llvm",
        llvm.root().display()
    );
    let script = format!("{without}; warpline cc -c twice.c; warpline fc -c twice.F90");
    project.fails(&script, &["Fortran needs Flang 22", "flang-22"]);
    assert!(project.path("twice.o").exists());
}
