//! A folder of files in which shell commands run with Warpline on `PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use tempfile::TempDir;
use warpline_test_programs::{Finished, run_with_limit};

/// Prints `42 on the device` if its region ran there and called `twice`, which it does not define.
pub const MAIN: &str = r#"#include <omp.h>
int printf(const char *, ...);
int twice(int);
int main(void) {
  int value = 21, on_host = 1;
#pragma omp target map(value, on_host)
  {
    value = twice(value);
    on_host = omp_is_initial_device();
  }
  printf("%d on the %s\n", value, on_host ? "host" : "device");
  return 0;
}
"#;

/// A file without directives.
pub const TWICE: &str = "int twice(int value) { return 2 * value; }\n";

pub const ON_DEVICE: &str = "42 on the device\n";

pub struct Project(TempDir);

impl Project {
    /// It starts with `main.c` and `twice.c`.
    pub fn new() -> Self {
        let project = Project(TempDir::new().unwrap());
        project.write("main.c", MAIN).write("twice.c", TWICE);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Runs a script that stops at its first failure. Programs in it use the simulator.
    pub fn attempt(&self, script: &str) -> Finished {
        let bin = Path::new(env!("CARGO_BIN_EXE_warpline")).with_file_name("");
        let inherited = env::var_os("PATH").unwrap();
        let path = env::join_paths(std::iter::once(bin).chain(env::split_paths(&inherited)));
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(self.0.path());
        command.env("PATH", path.unwrap()).env("WARPLINE_DEVICE", "sim").env("KMP_BLOCKTIME", "0");
        run_with_limit(&command, Duration::from_secs(300)).unwrap()
    }

    /// The standard output of a script that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let finished = self.attempt(script);
        assert!(finished.succeeded(), "{script}\n{finished}");
        finished.stdout
    }

    /// Requires status 1, and each of `texts` on standard error.
    #[track_caller]
    pub fn fails(&self, script: &str, texts: &[&str]) {
        let finished = self.attempt(script);
        assert_eq!(finished.status, Some(1), "{script}\n{finished}");
        assert_holds(&finished.stderr, texts);
    }
}

#[track_caller]
pub fn assert_holds(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "expected `{piece}` in:\n{text}");
    }
}
