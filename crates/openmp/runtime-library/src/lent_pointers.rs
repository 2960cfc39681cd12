//! What becomes of mapped data whose address a library is given, if nothing says what that does with it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use warpline_abi::check::Site;
use warpline_runtime::stack_of;
use warpline_sim::check::host::Borrower;

use crate::check_hooks::{save_findings, unnoticed};
use crate::dynamic_section::{base_of, symbol};
use crate::foreign_code;
use crate::owner;

/// The checker knows what MPI and CUDA read, and the rest only place, name or lock memory.
const NO_READERS: [&str; 11] = [
    "mpi_", "pmpi_", "cuda", "__cuda", "mun", "madvise", "mlock", "mprotect", "numa_", "pthread_",
    "sem_",
];
/// What the names hold of functions that leave their arguments as they are.
const NO_WRITERS: [&str; 4] = ["write", "send", "fprintf", "nc_put"];
const LIBC_READERS: [&str; 9] =
    ["printf", "strcmp", "strncmp", "strchr", "memchr", "strstr", "strtol", "strtod", "atoi"];
/// What those hold of functions that store one value there, which is no longer than [`VALUE_BYTES`].
const VALUE_WRITERS: [&str; 3] = ["scanf", "clock_gettime", "gettimeofday"];
const VALUE_BYTES: usize = 64;

thread_local! {
    /// For each name, by its address: whether it is in a shared library that Warpline did not link.
    static SHARED: RefCell<HashMap<usize, bool>> = RefCell::default();
}

pub unsafe extern "C" fn lent(address: usize, site: *const Site, callee: *const c_char) {
    // SAFETY: compiled code passes a static site.
    let source = || unsafe { stack_of(site) };
    unnoticed(address, 1, |check, _| {
        check.lent(address, site.addr(), &source);
        // SAFETY: compiled code passes a static string.
        let borrower = borrower(unsafe { CStr::from_ptr(callee) });
        if borrower.is_some_and(|it| check.note_stale_argument(address, &it, &source)) {
            save_findings();
        }
    });
}

fn borrower(function: &CStr) -> Option<Borrower<'_>> {
    let look_up =
        || symbol(function).and_then(base_of).is_some_and(|base| !owner::has_runtime(base));
    let is_shared = SHARED.try_with(|all| {
        let key = function.as_ptr().addr();
        all.try_borrow_mut().is_ok_and(|mut all| *all.entry(key).or_insert_with(look_up))
    });
    (is_shared.ok()? || foreign_code::has_stayed_on_host()).then_some(())?;
    let name = function.to_str().ok()?;
    let plain = name.to_ascii_lowercase();
    let holds = |parts: &[&str]| parts.iter().any(|it| plain.contains(it));
    (!NO_READERS.iter().any(|prefix| plain.starts_with(prefix))).then(|| Borrower {
        name,
        may_write: !holds(&NO_WRITERS) && !LIBC_READERS.contains(&name),
        reach: if holds(&VALUE_WRITERS) { VALUE_BYTES } else { usize::MAX },
    })
}
