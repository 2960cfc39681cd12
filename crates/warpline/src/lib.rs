//! What the two executables share. `warpline` starts quickly because it does not link LLVM; for a
//! command that needs LLVM it becomes `warpline-cc`, with the same arguments and its own name.

pub mod command_line;

use std::env;
use std::path::PathBuf;

/// The executable that links LLVM. It is installed beside `warpline`.
pub const COMPILER: &str = "warpline-cc";

/// Links to [`COMPILER`].
const OTHER_NAMES: [&str; 2] = ["warpline-c++", "warpline-fc"];

/// The path of `name` in the folder of the running executable.
pub fn sibling(name: &str) -> PathBuf {
    env::current_exe().map_or_else(|_| name.into(), |path| path.with_file_name(name))
}

/// Makes the links that `cargo install` cannot, if they are missing and the folder may be written.
pub fn complete_installation() {
    for link in OTHER_NAMES.map(sibling) {
        if !link.exists() && sibling(COMPILER).exists() {
            std::os::unix::fs::symlink(COMPILER, link).ok();
        }
    }
}
