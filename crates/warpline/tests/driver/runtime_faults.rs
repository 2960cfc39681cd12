//! What a program says when its device, its driver or its settings fail it.

use crate::project::{ON_DEVICE, Project, assert_holds};

/// Commits the fault that its argument names.
const FAULTY: &str = r#"#include <omp.h>
#include <stdio.h>
#include <string.h>
static char a[4 << 20];
int main(int count, char **words) {
  int length = 1 - count, *null = 0;
  puts("before");
  if (!strcmp(words[1], "grow")) {
#pragma omp target data map(a[0:10])
#pragma omp target map(a[0:20])
    a[0] = 1;
  } else if (!strcmp(words[1], "absent")) {
#pragma omp target update from(present: a)
  } else if (!strcmp(words[1], "negative")) {
#pragma omp target enter data map(to: a[0:length])
  } else if (!strcmp(words[1], "null")) {
#pragma omp target enter data map(to: null[0:count])
  } else if (!strcmp(words[1], "device")) {
#pragma omp target enter data map(to: a) device(count + 5)
  } else if (!strcmp(words[1], "wild")) {
#pragma omp parallel num_threads(4)
#pragma omp target
    words[0] = 0;
  } else if (!strcmp(words[1], "trap")) {
#pragma omp target
    __builtin_trap();
  } else if (!strcmp(words[1], "free")) {
    omp_target_free(a, 0);
  }
#pragma omp target enter data map(alloc: a)
  puts("after");
}
"#;

#[test]
fn each_fault_ends_in_one_message_that_says_where() {
    let project = Project::new();
    project.write("faulty.c", FAULTY).run("warpline cc faulty.c -o faulty");
    let cases: [(&str, &[&str]); 13] = [
        ("./faulty grow", &["faulty.c:10: `a[0:20]` is only partly", "mapped at faulty.c:9"]),
        ("./faulty absent", &["faulty.c:13: `a` must be `present`"]),
        ("./faulty negative", &["faulty.c:15: `a[0:length]` has a negative length"]),
        ("./faulty null", &["faulty.c:17: `null[0:count]` is reached through a null pointer"]),
        ("./faulty device", &["faulty.c:19: there is no device 7"]),
        ("./faulty wild", &["faulty.c:22: the target region failed", "`warpline check`"]),
        ("./faulty trap", &["faulty.c:25: the target region failed"]),
        ("./faulty free", &["omp_target_free: ", "is not an allocation of device 0"]),
        ("WARPLINE_SIM_MEMORY=2M ./faulty no", &["cannot map `a` (4.0 MiB)", "out of memory"]),
        ("OMP_DEFAULT_DEVICE=3 ./faulty no", &["there is no device 3", "OMP_DEFAULT_DEVICE"]),
        ("WARPLINE_DEVICE=gpu ./faulty no", &["must be one of auto, cuda, sim, cpu, host"]),
        ("WARPLINE_DEVICE=cuda CUDA_VISIBLE_DEVICES= ./faulty no", &["is `cuda`, but", "help: "]),
        ("WARPLINE_DEVICE=host OMP_TARGET_OFFLOAD=mandatory ./faulty no", &["there is no device"]),
    ];
    for (script, texts) in cases {
        let finished = project.attempt(script);
        assert_eq!((finished.status, &*finished.stdout), (Some(1), "before\n"), "{finished}");
        assert_eq!(finished.stderr.matches("warpline: error: ").count(), 1, "{finished}");
        assert_holds(&finished.stderr, texts);
    }
}

#[test]
fn a_failure_of_any_driver_call_is_reported_or_harmless() {
    /// More than the program makes.
    const CALLS: usize = 100;
    let project = Project::new();
    project.run("warpline cc main.c twice.c -o main");
    let mut failures = Vec::new();
    for call in 1..=CALLS {
        let finished = project.attempt(&format!("WARPLINE_SIM_FAIL=any:{call} ./main"));
        if finished.succeeded() {
            assert_eq!((&*finished.stdout, &*finished.stderr), (ON_DEVICE, ""), "call {call}");
            continue;
        }
        assert_eq!((finished.status, &*finished.stdout), (Some(1), ""), "call {call}: {finished}");
        assert_eq!(finished.stderr.matches("warpline: error: ").count(), 1, "{finished}");
        assert_holds(&finished.stderr, &["CUDA_ERROR_"]);
        failures.push(call);
    }
    assert!(failures.len() > 20 && !failures.contains(&CALLS), "{failures:?}");
}
