//! Refuses a library whose kernels hold a weak definition that its host code does not use.

use crate::{Error, Result, find_segment};
use std::ffi::{CStr, CString, c_int};
use std::ops::ControlFlow;

/// Asks `dladdr1` for the symbol's entry.
const RTLD_DL_SYMENT: c_int = 1;
const STB_WEAK: u8 = 2;

/// `binary` is an address in the one whose image holds these definitions.
pub(crate) fn refuse_overridden(binary: usize, weak_symbols: &[String]) -> Result<()> {
    let own = find_segment(|it| match it.addresses.contains(&binary) {
        true => ControlFlow::Break((!it.is_of_executable).then_some(it.base)),
        false => ControlFlow::Continue(()),
    });
    let Some(own) = own.flatten() else { return Ok(()) };
    for name in weak_symbols {
        if let Some((_, file)) = strong_definition(name).filter(|it| it.0 != own) {
            let message =
                format!("a library's kernels use its weak `{name}`, which {file} overrides");
            return Err(Error::new(message)
                .note("a kernel cannot use the code of another executable or library")
                .help("link both definitions into one, as from a static library"));
        }
    }
    Ok(())
}

/// The base and the name of the binary that a symbol leads to, unless it is weak there too, as one from a header is.
fn strong_definition(name: &str) -> Option<(usize, String)> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a string, and `dladdr1` fills plain pointers with those of a loaded object. `dlerror`
    // forgets a failure, which is none of the program's.
    unsafe {
        let address = (libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()), libc::dlerror()).0;
        let (mut place, mut entry): (libc::Dl_info, _) = std::mem::zeroed();
        libc::dladdr1(address, &mut place, &mut entry, RTLD_DL_SYMENT);
        let binding = entry.cast::<libc::Elf64_Sym>().as_ref()?.st_info >> 4;
        let file = CStr::from_ptr(place.dli_fname).to_string_lossy().into_owned();
        (binding != STB_WEAK).then_some((place.dli_fbase.addr(), file))
    }
}
