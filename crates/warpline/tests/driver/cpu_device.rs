//! What only `WARPLINE_DEVICE=cpu` does: junk, stray pointers, and its copy of the executable.

use crate::project::{ON_DEVICE, Project, assert_holds};

/// Its argument chooses a mistake. With none, it prints 28 and a line from the device.
const MISTAKES: &str = r#"#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
int linked[8] = {1};
#pragma omp declare target link(linked)
int main(int count, char **arguments) {
  char mistake = count > 1 ? arguments[1][0] : 0;
  int *values = malloc(8 * sizeof(int)), *unused = malloc(4), sum = 0, n = mistake == 'o' ? 99 : 8;
  int *own = omp_target_alloc(sizeof(int), 0), *kept;
  for (int i = 0; i < 8; i++) values[i] = i;
#pragma omp target enter data map(to : values[:8]) if (mistake != 'u')
#pragma omp target exit data map(delete : values[:8]) if (mistake == 'j')
#pragma omp target enter data map(alloc : values[:8]) if (mistake == 'j')
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += values[i] >> (mistake == 'j' ? 24 : 0);
  printf("%d\n", sum);
#pragma omp target map(from : kept) map(alloc : linked)
  kept = unused, *own = linked[0], printf("%x\n", *own);
  int is_refused = mistake == 'c' && omp_target_memcpy(values, &sum, 4, 0, 0, 0, 1);
  free(values), free(kept);
  return is_refused;
}
"#;

fn project(build: &str) -> Project {
    let project = Project::new();
    project.write("mistakes.c", MISTAKES).run(build);
    project
}

#[test]
fn mistakes_of_mapping_show_on_the_cpu() {
    let project = project("warpline-cc -O2 mistakes.c; strip a.out");
    let run = "WARPLINE_DEVICE=cpu ./a.out";
    assert_eq!(project.run(run), "28\ncdcdcdcd\n");
    assert_eq!(project.run(&format!("{run} junk")), "-408\ncdcdcdcd\n");
    project.fails(&format!("{run} unmapped"), &["mistakes.c:14: `values` points to host memory"]);
    project.fails(&format!("{run} copy"), &["omp_target_memcpy"]);
    let profile = project.run("warpline profile --device cpu -- ./a.out 2>&1");
    assert_holds(&profile, &["the CPU", "mistakes.c:14"]);
}

#[test]
fn a_sanitizer_watches_the_cpu_devices_memory() {
    let project = project("warpline-cc -O1 -g -fsanitize=address,undefined mistakes.c");
    let run = "WARPLINE_DEVICE=cpu ASAN_OPTIONS=detect_leaks=0 ./a.out";
    assert_eq!(project.run(&format!("{run} 2>&1")), "28\ncdcdcdcd\n");
    project.fails(&format!("{run} overrun"), &["heap-buffer-overflow", "mistakes.c:15"]);
}

#[test]
fn the_cpu_device_needs_an_executable_that_it_can_load_again() {
    let project = Project::new();
    project.run("warpline-cc -c main.c twice.c; warpline-cc -no-pie main.o twice.o");
    project.fails("WARPLINE_DEVICE=cpu ./a.out", &["the executable", "without `-no-pie`"]);
    let script = "warpline-cc -fuse-ld=bfd -Wl,--gc-sections main.o twice.o -o 'a b'
        export WARPLINE_DEVICE=cpu; './a b'; /lib64/ld-linux-x86-64.so.2 './a b'
        exec 3< 'a b'; rm 'a b'; /dev/fd/3";
    assert_eq!(project.run(script), ON_DEVICE.repeat(3));
}

#[test]
fn the_cpu_device_refuses_code_that_would_take_it_for_the_host() {
    let project = Project::new();
    project.run("warpline-cc main.c twice.c; WARPLINE_DEVICE=cpu ./a.out");
    // The images of release 0.1.0 lack the key.
    project.run("sed -i 's/knows_cpu=1/           /' a.out; ./a.out");
    project.fails("WARPLINE_DEVICE=cpu ./a.out", &["release 0.1.0", "link it again"]);
}

#[test]
fn a_finished_object_and_its_neighbours_keep_their_own_variables_on_the_cpu() {
    let project = Project::new();
    project.write(
        "part.c",
        r#"static int count;
#pragma omp declare target enter(count)
int OTHER(void);
__attribute__((noinline)) int OWN(void) { return ++count; }
int RUN(void) {
  int seen = OTHER();
#pragma omp target map(seen)
  seen = 10 * seen + OWN();
  return seen;
}
"#,
    );
    project.write(
        "both.c",
        "int one(void), two(void);\nint main(void) { return one() != 11 || two() != 11; }",
    );
    project.run(
        "warpline-cc -r -DOWN=first -DOTHER=second -DRUN=one part.c -o one.o
        warpline-cc -DOWN=second -DOTHER=first -DRUN=two one.o part.c both.c; WARPLINE_DEVICE=cpu ./a.out",
    );
}
