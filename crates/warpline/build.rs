//! Puts `warpline-c++` beside the executables in the target folder. Cargo cannot build a program
//! with `+` in its name, so it is a link to `warpline-cc`, which looks at the name it was given.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. The link exists after the first build, and
    // `warpline` makes it when this cannot.
    let out = std::env::var_os("OUT_DIR").unwrap_or_default();
    if let Some(folder) = Path::new(&out).ancestors().nth(3) {
        std::os::unix::fs::symlink("warpline-cc", folder.join("warpline-c++")).ok();
    }
}
