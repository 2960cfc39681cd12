//! Puts `warpline-c++` and `warpline-fc` beside the executables in the target folder. They are links
//! to `warpline-cc`, which looks at the name it was given.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. The links exist after the first build, and
    // `warpline` makes them when this cannot.
    let out = std::env::var_os("OUT_DIR").unwrap_or_default();
    if let Some(folder) = Path::new(&out).ancestors().nth(3) {
        for name in ["warpline-c++", "warpline-fc"] {
            std::os::unix::fs::symlink("warpline-cc", folder.join(name)).ok();
        }
    }
}
