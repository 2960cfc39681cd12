//! Objects, archives and shared libraries.

use crate::project::{ON_DEVICE, Project};

#[test]
fn device_code_comes_only_from_the_archive_members_that_are_linked() {
    let project = Project::new();
    project
        .write("twice.c", "int add(int, int);\nint twice(int value) { return add(value, value); }");
    project.write("deep/twice.c", "int add(int a, int b) { return a + b; }");
    project.write(
        "unused.c",
        "void absent(void);\nvoid unused(void) {\n#pragma omp target\n  absent();\n}\n",
    );
    let script =
        "warpline-cc -c main.c twice.c unused.c; warpline-cc -c deep/twice.c -o deep/twice.o
        ar qcs deep/libparts.a unused.o deep/twice.o twice.o
        warpline-cc main.o -Ldeep -lparts; ./a.out
        ar qcsT libthin.a main.o twice.o deep/twice.o unused.o
        warpline-cc -fuse-ld=bfd libthin.a; ./a.out";
    assert_eq!(project.run(script), ON_DEVICE.repeat(2));
    project
        .fails("warpline-cc main.o -Wl,--whole-archive deep/libparts.a", &["absent", "unused.c:"]);
}

#[test]
fn device_code_is_found_wherever_the_linker_finds_an_archive() {
    let project = Project::new();
    project.write("libparts.so", "INPUT(-lreal)");
    let script = "warpline-cc -c main.c twice.c; odd=$'a (b)\\nc'; mkdir \"$odd\"
        ar qcs \"$odd/libreal.a\" twice.o main.o
        warpline-cc -L. -Wl,--library-path=\"$odd\" -lparts; ./a.out
        warpline-cc main.o -Wl,--start-lib twice.o -Wl,--end-lib; ./a.out
        warpline-cc -fuse-ld=bfd -Wl,--reduce-memory-overheads main.o \"$odd/libreal.a\"; ./a.out";
    assert_eq!(project.run(script), ON_DEVICE.repeat(3));
    project.fails("warpline-cc main.o -labsent", &["-labsent"]);
}

#[test]
fn a_function_from_gcc_serves_the_host_but_not_the_device() {
    let project = Project::new();
    project.write(
        "other.c",
        "int puts(const char *);\n__attribute__((constructor)) void hello(void) { puts(\"gcc\"); }",
    );
    let script = "gcc -c other.c twice.c; warpline-cc main.c twice.c other.o; ./a.out";
    assert_eq!(project.run(script), format!("gcc\n{ON_DEVICE}"));
    project.fails("warpline-cc main.c twice.o", &["twice", "main.c:6"]);
}

#[test]
fn shared_libraries_see_the_programs_device_data() {
    let project = Project::new();
    project.write(
        "scale.c",
        "void NAME(int *a) {\n#pragma omp target map(present, alloc : a[:1])\n  a[0] *= FACTOR;\n}\n",
    );
    project.write(
        "user.c",
        r#"#include <dlfcn.h>
#include <stdio.h>
void linked(int *);
int main(void) {
  int a[1] = {7};
#pragma omp target data map(a)
  {
    linked(a);
    for (int round = 0; round < 2; round++) {
      void *library = dlopen("./opened.so", RTLD_NOW);
      ((void (*)(int *))dlsym(library, "opened"))(a);
      dlclose(library);
    }
    printf("%d ", a[0]);
  }
  printf("%d\n", a[0]);
}
"#,
    );
    let script = "warpline-cc -shared -fPIC -DNAME=linked -DFACTOR=2 scale.c -o liblinked.so
        warpline-cc -shared -fPIC -DNAME=opened -DFACTOR=3 scale.c -o opened.so
        warpline-cc user.c -L. -llinked '-Wl,-rpath,$ORIGIN'; ./a.out; WARPLINE_DEVICE=cpu ./a.out";
    assert_eq!(project.run(script), "7 126\n".repeat(2));
}

#[test]
fn libraries_whose_kernels_run_at_once_share_one_variable() {
    let project = Project::new();
    project.write(
        "shared.h",
        r#"#include <omp.h>
#pragma omp declare target
struct Seeded { int value; Seeded() : value(7) {} };
inline int total, guarded, arrived, table[4] = {1, 2, 3, 4};
inline Seeded seeded;
inline int &calls() { static int count = seeded.value; return count; }
inline int scale = 1;
#pragma omp allocate(scale) allocator(omp_const_mem_alloc)
#pragma omp end declare target
"#,
    );
    project.write(
        "add.cpp",
        r#"#include "shared.h"
#pragma omp declare target
static int *third = &table[2];
#pragma omp end declare target
extern "C" void NAME(int company) {
#pragma omp target parallel num_threads(32)
  {
#pragma omp masked
    {
      __atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST);
      for (long tries = 0; __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < company; tries++)
        if (tries > 200000000) __builtin_trap();
    }
#pragma omp barrier
    for (int round = 0; round < 50; round++) {
#pragma omp atomic
      total += scale;
#pragma omp critical
      guarded++, calls()++, ++*third, seeded.value++;
    }
  }
}
"#,
    );
    project.write(
        "user.cpp",
        r#"#include <dlfcn.h>
#include <stdio.h>
#include "shared.h"
extern "C" void first(int), second(int);
int main() {
  scale = 2;
#pragma omp target update to(scale)
#pragma omp parallel num_threads(2)
  (omp_get_thread_num() ? first : second)(2);
  ((void (*)(int))dlsym(dlopen("./opened.so", RTLD_NOW), "opened"))(0);
  int count;
#pragma omp target map(from : count) map(always, from : total, guarded, table, seeded)
  count = calls(), scale = 5;
  first(0);
#pragma omp target update from(total)
  printf("%d %d %d %d %d\n", total, guarded, table[2], seeded.value, count);
}
"#,
    );
    let script = "warpline-c++ -shared -fPIC -O2 -DNAME=first add.cpp -o libfirst.so
        warpline-c++ -shared -fPIC -O0 -DNAME=second add.cpp -o libsecond.so
        warpline-c++ -shared -fPIC -O2 -DNAME=opened add.cpp -o opened.so
        warpline-c++ -O2 user.cpp -L. -lfirst -lsecond '-Wl,-rpath,$ORIGIN'; ./a.out
        WARPLINE_DEVICE=cpu ./a.out";
    assert_eq!(project.run(script), "17600 4800 4803 4807 4807\n".repeat(2));
}

#[test]
fn plugins_of_a_foreign_program_share_their_data_and_can_be_reloaded() {
    let project = Project::new();
    project.write(
        "plugin.c",
        r#"#pragma omp declare target
static int calls = FIRST;
#pragma omp end declare target
void step(int *a) {
#pragma omp target enter data map(to : a[:1])
#pragma omp target map(always, from : a[:1])
  a[0] = 10 * a[0] + calls++;
}
"#,
    );
    project.write(
        "user.c",
        r#"#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **paths) {
  int a[1] = {0}, last = 0;
  for (int i = 1; i < count; i++) {
    void *library = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
    ((void (*)(int *))dlsym(library, "step"))(a);
    dlclose(library);
    last = a[0], a[0] = -1;
  }
  printf("%d\n", last);
}
"#,
    );
    // The first plugin holds the runtime in use, so it stays loaded. The second starts afresh.
    let script = "warpline-cc -shared -fPIC -DFIRST=1 plugin.c -o one.so
        warpline-cc -shared -fPIC -DFIRST=7 plugin.c -o two.so
        gcc user.c -ldl
        for device in sim cpu; do WARPLINE_DEVICE=$device ./a.out ./one.so ./two.so ./two.so ./one.so; done";
    assert_eq!(project.run(script), "1772\n".repeat(2));
}

#[test]
fn finished_objects_serve_a_foreign_linker() {
    let project = Project::new();
    project.write(
        "three.c",
        "int three(void) {\n  int n = 0;\n#pragma omp target map(n)\n  n = 3;\n  return n;\n}\n",
    );
    project.write(
        "user.rs",
        "unsafe extern \"C\" { safe fn demo(); safe fn three() -> i32; }
         fn main() { demo(); std::process::exit(three() - 3) }",
    );
    let script =
        "warpline-cc -r -Dmain=demo main.c twice.c -o demo.o; warpline-cc -r three.c -o three.o
        rustc --edition 2024 user.rs -Clink-args='demo.o three.o -l:libomp.so.5 -lm -lc'; ./user
        warpline-cc -r main.c twice.c -o whole.o; gcc whole.o -l:libomp.so.5 -lm; ./a.out
        warpline-cc whole.o three.c; ./a.out; WARPLINE_DEVICE=cpu ./user";
    assert_eq!(project.run(script), ON_DEVICE.repeat(4));
}

#[test]
fn device_code_of_another_format_is_refused() {
    let project = Project::new();
    project.run("warpline-cc -c twice.c");
    let mut object = std::fs::read(project.path("twice.o")).unwrap();
    let record = object.windows(4).position(|bytes| bytes == b"WPLN").unwrap();
    object[record + 4] = 99;
    project.write("twice.o", object);
    project.fails("warpline-cc main.c twice.o", &["twice.o", "format 99", "compile it again"]);
}

#[test]
fn a_program_without_openmp_carries_none_of_it() {
    let project = Project::new();
    project.write("plain.c", "int twice(int);\nint main(void) { return twice(0); }");
    let listing = project.run("warpline-cc plain.c twice.c; ./a.out; readelf -SdW a.out; nm a.out");
    assert!(!listing.contains("warpline") && !listing.contains("libomp"), "{listing}");
    project.run("warpline-cc -static plain.c twice.c; ./a.out");
    project.fails("warpline-cc -static main.c twice.c", &["cannot be static"]);
}

#[test]
fn an_object_of_the_first_format_still_links_and_runs() {
    let project = Project::new();
    project.write("stored.o", include_bytes!("../../../../tests/stored/format-1.o"));
    let output =
        project.run("warpline-cc stored.o twice.c -o main; ./main; WARPLINE_DEVICE=host ./main");
    assert_eq!(output, "512 15 3 1 on the device\n512 15 3 1 on the host\n");
    assert_eq!(project.run("WARPLINE_DEVICE=cpu ./main"), "512 15 3 1 on the device\n");
}

#[test]
fn a_weak_definition_serves_the_device_only_if_it_serves_the_host() {
    let project = Project::new();
    project.write("weak.c", "\n__attribute__((weak)) int twice(int value) { return value; }");
    project.write(
        "alias.c",
        r#"static int same(int value) { return value; }
        int twice(int) __attribute__((weak, alias("same")));"#,
    );
    let script = "warpline-cc -c main.c weak.c alias.c twice.c; gcc -c twice.c -o strong.o; gcc -c weak.c -o late.o
        warpline-cc main.o weak.o twice.o; ./a.out; warpline-cc main.o alias.o twice.o; ./a.out
        warpline-cc main.o weak.o late.o; ./a.out";
    assert_eq!(project.run(script), ON_DEVICE.repeat(2) + "21 on the device\n");
    project.fails(
        "warpline-cc main.o weak.o strong.o",
        &["weak.c:2", "`twice` is overridden by strong.o"],
    );
    project.fails("warpline-cc main.o late.o weak.o", &["`twice` is overridden by late.o"]);
    project
        .fails("warpline-cc main.o alias.o strong.o", &["`twice` is not defined for the device"]);
}

#[test]
fn a_library_whose_weak_function_is_overridden_does_not_run_its_own_on_a_gpu() {
    let project = Project::new();
    project.write("weak.c", "__attribute__((weak)) int twice(int value) { return value; }");
    project.write("start.c", "int start(void);\nint main(void) { return start(); }");
    let script = "warpline-cc -shared -fPIC -Dmain=start main.c weak.c -o libweak.so
        gcc start.c weak.c -L. -lweak -Wl,-rpath,. -o same; ./same
        warpline-cc start.c twice.c -L. -lweak -Wl,-rpath,.; WARPLINE_DEVICE=cpu ./a.out";
    assert_eq!(project.run(script), format!("21 on the device\n{ON_DEVICE}"));
    project.fails("./a.out", &["main.c:", "weak `twice`, which ./a.out overrides"]);
}

#[test]
fn a_library_destroys_its_device_variables_when_it_is_closed() {
    let project = Project::new();
    project.write(
        "plugin.cpp",
        r#"#include <stdio.h>
        static struct Count { int value; ~Count() { printf("ends at %d\n", value); } } count;
        #pragma omp declare target enter(count)
        extern "C" void work() {
        #pragma omp target
          count.value += 5;
        }"#,
    );
    project.write(
        "start.c",
        r#"#include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
          void *plugin = dlopen("./plugin.so", RTLD_NOW);
          ((void (*)(void))dlsym(plugin, "work"))();
          dlclose(plugin);
        #pragma omp target
          puts("closed");
        }"#,
    );
    let script = "warpline-c++ -shared -fPIC plugin.cpp -o plugin.so; warpline-cc start.c
        ./a.out; WARPLINE_DEVICE=cpu ./a.out";
    assert_eq!(project.run(script), "ends at 0\nends at 5\nclosed\n".repeat(2));
}

#[test]
fn a_line_that_a_body_includes_is_named_by_its_own_file() {
    let project = Project::new();
    project.write("step.h", "\n\nvalue = absent(value);");
    project.write(
        "twice.c",
        "int absent(int);\nint twice(int value) {\n#include \"step.h\"\nreturn value; }",
    );
    project.fails("warpline-cc -g main.c twice.c", &["step.h:3: error"]);
}

#[test]
fn a_wrapped_function_is_wrapped_on_the_device_too() {
    let project = Project::new();
    project.write(
        "wrap.c",
        "int __real_twice(int);\nint __wrap_twice(int n) { return __real_twice(n) + 1; }",
    );
    let script =
        "warpline-cc main.c twice.c wrap.c -Wl,--wrap=twice; ./a.out; WARPLINE_DEVICE=host ./a.out";
    assert_eq!(project.run(script), "43 on the device\n43 on the host\n");
}
