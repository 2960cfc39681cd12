//! Libraries whose module files gfortran has written.

use crate::project::Project;

fn project() -> Project {
    let project = Project::new();
    project.write("library.f90", include_str!("gfortran/library.f90"));
    project.write("wrapper.f90", include_str!("gfortran/wrapper.f90"));
    project.write("user.F90", include_str!("gfortran/user.F90"));
    project.run("mkdir include; gfortran -shared -fPIC -Jinclude library.f90 -o liblibrary.so");
    project
}

#[test]
fn constants_variables_and_procedures_mean_the_same() {
    let script = "warpline fc -Iinclude -c wrapper.f90
                  warpline fc -O2 -Iinclude user.F90 wrapper.o -L. -llibrary; LD_LIBRARY_PATH=. ./a.out";
    assert_eq!(project().run(script), "all agree\n");
}

#[test]
fn what_flang_would_lay_out_otherwise_cannot_be_used() {
    let project = project();
    project.write("bad.f90", "use library\ntype(growing) g\nfirst = 1\ncall grow(x)\nend\n");
    project.fails("warpline fc -Iinclude -fsyntax-only bad.f90", &["bad.f90:2:", "growing"]);
    project.write("bad.f90", "use library\nfirst = 1\ncall grow(x)\nend\n");
    project.fails("warpline fc -Iinclude -c bad.f90", &["bad.f90:2:", "bad.f90:3:"]);
    // In the folder for the build's own modules it is a leftover.
    project.fails("warpline fc -Jinclude -c bad.f90", &["library.mod is gfortran's"]);
}

#[test]
fn mpi_f08_works() {
    let project = Project::new();
    project.write(
        "sum.f90",
        "use mpi_f08
         type(mpi_status) :: status
         type(mpi_comm) :: copy
         call mpi_init
         call mpi_comm_dup(mpi_comm_world, copy)
         !$omp target map(from: k)
         k = 42
         !$omp end target
         call mpi_allreduce(mpi_in_place, k, 1, mpi_integer, mpi_sum, comm=copy)
         call mpi_sendrecv(k, 1, mpi_integer, 0, 7, m, 1, mpi_integer, 0, mpi_any_tag, copy, status, ierror)
         print '(3(i0, 1x), l1)', m, status%mpi_tag, ierror, copy /= mpi_comm_world
         call mpi_finalize
         end",
    );
    let script = "OMPI_FC=warpline-fc mpif90 sum.f90; OMPI_MCA_ess_singleton_isolated=1 ./a.out";
    assert_eq!(project.run(script), "42 7 0 T\n");
}
