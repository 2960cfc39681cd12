//! `warpline check` and `warpline run` on programs that use MPI, CUDA or other libraries, from `tests/mpi`,
//! `tests/cuda` and `tests/libraries`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use warpline_test_programs::folder;

use crate::project::{Project, assert_holds};

/// Keeps Open MPI on this machine, and lets it run as any user on any number of cores.
const MPI: &str = "export OMPI_CC=warpline-cc OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_oob_tcp_if_include=lo \
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none \
    OMPI_MCA_mpi_yield_when_idle=1 TMPDIR=$PWD; mpirun() { mpirun.openmpi \"$@\"; };";
const CHECK: &str = "warpline check --format json --output report";

/// Each error's line, then its kind and variable.
type Errors = BTreeSet<(u64, String)>;

fn project(topic: &str) -> Project {
    let project = Project::new();
    for entry in fs::read_dir(folder().with_file_name(topic)).unwrap().map(Result::unwrap) {
        project.write(&entry.file_name().to_string_lossy(), fs::read(entry.path()).unwrap());
    }
    project
}

/// The comments after code in a file, without `prefix`.
fn marked(project: &Project, file: &str, prefix: &str) -> Errors {
    let text = fs::read_to_string(project.path(file)).unwrap();
    let comments = text.lines().zip(1..).filter_map(|(line, number)| {
        Some((number, line.split_once(" // ").or(line.split_once(" ! "))?.1))
    });
    let marks = comments.filter(|(_, comment)| comment.contains('-') && !comment.ends_with('.'));
    let marks =
        marks.flat_map(|(number, comment)| comment.split(", ").map(move |mark| (number, mark)));
    marks
        .filter_map(|(number, mark)| Some((number, mark.strip_prefix(prefix)?.to_owned())))
        .collect()
}

/// Takes the report, and gives its errors and all its entries.
fn reported(project: &Project) -> (Errors, Vec<Value>) {
    let report: Value = serde_json::from_slice(&fs::read(project.path("report")).unwrap()).unwrap();
    fs::remove_file(project.path("report")).unwrap();
    let entries = report["findings"].as_array().unwrap().clone();
    let all = entries.iter().flat_map(|it| it["others"].as_array().unwrap()).chain(&entries);
    let errors = all.filter(|it| it["severity"] == "error").map(|it| {
        let words = [&it["kind"], &it["variable"]].into_iter().filter_map(Value::as_str);
        (it["line"].as_u64().unwrap_or(0), words.collect::<Vec<_>>().join(" "))
    });
    (errors.collect(), entries)
}

#[test]
fn mpi_buffers_are_checked_and_the_ranks_share_one_report() {
    let project = project("mpi");
    let build = "mpicc.openmpi -O1 -fwarpline-check exchange.c";
    project.run(&format!(
        "{MPI} {build} -o faulty; {build} -DFIXED -o fixed; {build} -DDIRECT -o direct"
    ));
    for command in [
        format!("mpirun -n 4 {CHECK} -- ./faulty"),
        format!("{CHECK} -- mpirun.openmpi -n 4 ./faulty"),
    ] {
        let finished = project.attempt(&format!("{MPI} {command}"));
        assert_eq!(finished.status, Some(3), "{finished}");
        let (errors, entries) = reported(&project);
        assert_eq!(errors, marked(&project, "exchange.c", ""));
        assert_eq!(entries[0]["ranks"], serde_json::json!([0, 1, 2, 3]));
    }
    for program in ["fixed", "direct"] {
        let finished = project.attempt(&format!("{MPI} mpirun -n 3 warpline check -- ./{program}"));
        assert_eq!(
            (finished.status, &*finished.stdout),
            (Some(0), &*"right\n".repeat(3)),
            "{finished}"
        );
        assert_eq!(finished.stderr.matches("warpline check: no errors").count(), 1, "{finished}");
    }
    assert_eq!(
        project.run(&format!("{MPI} mpirun -n 2 ./direct; ls -A | grep -c warpline-check || true")),
        "right\nright\n0\n"
    );
}

#[test]
fn device_addresses_and_unfinished_requests_are_checked() {
    let project = project("mpi");
    let check = format!(
        "{MPI} mpirun -n 1 {CHECK} device_buffers.c $(mpicc.openmpi --showme:compile) $(mpicc.openmpi --showme:link)"
    );
    assert_eq!(project.attempt(&check).status, Some(3));
    assert_eq!(reported(&project).0, marked(&project, "device_buffers.c", ""));
    project.run(&format!("{check} -DFIXED"));
}

#[test]
fn fortrans_bindings_are_checked_too() {
    let project = project("mpi");
    let build = "OMPI_FC=warpline-fc mpif90.openmpi -O1 -fopenmp -fwarpline-check halo.F90";
    project.run(&format!("{build} -o faulty; {build} -DFIXED -o fixed"));
    assert_eq!(project.attempt(&format!("{MPI} mpirun -n 2 {CHECK} -- ./faulty")).status, Some(3));
    assert_eq!(reported(&project).0, marked(&project, "halo.F90", ""));
    assert_eq!(
        project.run(&format!("{MPI} mpirun -n 2 warpline check -- ./fixed")),
        "right\nright\n"
    );
}

#[test]
fn a_job_that_one_rank_ends_still_gets_its_report() {
    let project = project("mpi");
    project.run(&format!("{MPI} mpicc.openmpi -fwarpline-check one_rank_fails.c"));
    let mut expected = marked(&project, "one_rank_fails.c", "");
    for argument in ["", "abort"] {
        let finished = project.attempt(&format!("{MPI} mpirun -n 2 {CHECK} -- ./a.out {argument}"));
        assert!(!finished.succeeded(), "{finished}");
        let (errors, entries) = reported(&project);
        assert_eq!(errors, expected, "{finished}");
        assert_eq!(entries[0]["ranks"], serde_json::json!([0]));
        expected.pop_last();
    }
}

#[test]
fn code_built_without_the_flag_causes_no_false_error() {
    let project = project("libraries");
    project.run(
        "warpline-cc -fopenmp -fPIC -c library.c; cc -fopenmp -fPIC -shared library.c -o library.so
         warpline-cc -fopenmp -fwarpline-check -O1 -fno-pic -c user.c",
    );
    for library in ["library.o", "$PWD/library.so"] {
        let finished =
            project.attempt(&format!("KMP_BLOCKTIME=0 {CHECK} -no-pie user.o {library}"));
        assert_eq!((finished.status, &*finished.stdout), (Some(3), "14\n"), "{finished}");
        let (errors, entries) = reported(&project);
        assert_eq!(errors, marked(&project, "user.c", ""), "{library}");
        let has = |kind| entries.iter().any(|it| it["kind"] == kind);
        assert!(has("stale-argument") && has("checks-missing"), "{entries:?}");
    }
}

#[test]
fn a_plain_cuda_program_is_checked() {
    let project = project("cuda");
    // PyPI's toolkit has no `libcudart.so` to link with.
    project.run(
        "nvcc -arch=sm_80 -lineinfo -g -c mistakes.cu; nvcc -arch=sm_80 mistakes.o -o static
         lib=$(dirname $(realpath $(which nvcc)))/..; shared=$(find $lib/ $lib/.. -name 'libcudart.so.1?' | head -1)
         nvcc -arch=sm_80 -cudart none mistakes.o -Xlinker $shared,--disable-new-dtags,-rpath,$(dirname $shared)",
    );
    assert_eq!(project.run("warpline run --device sim -- ./a.out"), "2016\n");
    assert_eq!(project.run("warpline check -- ./a.out 2>&1"), "2016\nwarpline check: no errors\n");
    for mistake in
        ["race", "overrun", "unwritten", "managed", "host", "copy", "launch", "read", "graph"]
    {
        let finished = project.attempt(&format!("{CHECK} -- ./a.out {mistake}"));
        assert_eq!(finished.status, Some(3), "{mistake}: {finished}");
        assert_eq!(
            reported(&project).0,
            marked(&project, "mistakes.cu", &format!("{mistake}: ")),
            "{mistake}"
        );
    }
    let race = project.attempt("warpline check -- ./a.out race").stderr;
    assert_holds(&race, &["block 0, thread", "__syncthreads()"]);
    project.fails("warpline check -- ./static", &["static CUDA runtime", "-cudart shared"]);
    for command in ["check", "run --device sim"] {
        let finished = project.attempt(&format!("warpline {command} -- sh -c 'cd . && ./static'"));
        assert!(!finished.succeeded(), "{finished}");
        assert_holds(&finished.stderr, &["./static holds the static CUDA runtime"]);
    }
}

#[test]
fn streams_race_unless_something_orders_them() {
    let project = project("cuda");
    let finished = project.attempt(&format!("{CHECK} streams.cu -o streams -- hurry"));
    assert_eq!(finished.status, Some(3), "{finished}");
    assert_eq!(reported(&project).0, marked(&project, "streams.cu", ""));
    assert_eq!(project.run("warpline check -- ./streams 2>&1"), "-2\nwarpline check: no errors\n");
}

#[test]
fn openmp_and_cuda_share_one_device() {
    let project = project("cuda");
    let finished = project.attempt(&format!("{CHECK} mixed.c scale.cu -o mixed -- forget"));
    assert_eq!(finished.status, Some(3), "{finished}");
    let (errors, entries) = reported(&project);
    assert_eq!(errors, &marked(&project, "mixed.c", "") | &marked(&project, "scale.cu", ""));
    assert_eq!(entries[0]["places"][1]["file"], "scale.cu");
    assert_eq!(project.run("warpline check -- ./mixed 2>&1"), "16\nwarpline check: no errors\n");
    assert_eq!(project.run("warpline run --device sim -- ./mixed"), "16\n");
}

#[test]
fn a_library_that_cannot_be_simulated_is_named() {
    let project = Project::new();
    project.write(
        "blas.c",
        "int cublasCreate_v2(void **handle) { return 1; }\nvoid cublasSscal_v2(void) {}\n",
    );
    project.write("versions", "libcublas.so.12 { global: *; };\n");
    project.write(
        "user.c",
        "int cublasCreate_v2(void **), cublasSscal_v2(void);
         int main(int count, char **words) { count > 1 ? cublasSscal_v2() : cublasCreate_v2(0); }\n",
    );
    project.run(
        "cc -shared blas.c -Wl,-soname,libcublas.so.12,--version-script=versions -o libcublas.so.12
         cc -g user.c libcublas.so.12 -Wl,-z,now,--disable-new-dtags,-rpath,$PWD",
    );
    let finished = project.attempt("warpline check -- ./a.out");
    assert_eq!(finished.status, Some(3), "{finished}");
    assert_holds(&finished.stderr, &["`cublasCreate_v2` cannot be simulated", "user.c:2"]);
    project.fails("warpline run -- ./a.out", &["`cublasCreate_v2` cannot be simulated"]);
    project.fails("warpline run -- ./a.out scale", &["`cublasSscal_v2` cannot be simulated"]);
}
