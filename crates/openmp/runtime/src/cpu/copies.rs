//! The CPU device's own copy of each executable and library that Warpline linked.
//!
//! Position-independent code finds its variables beside itself. So the file is loaded a second time,
//! and the same instructions then use other `declare target` variables, static locals and locks. An
//! address in the host's binary lies at a fixed distance from the device's. Where one binary names
//! another's symbol, the copy is pointed at the other's copy.
//!
//! The loader is never called under a lock of the runtime's, since a constructor that it runs on
//! another thread may want that lock.

use super::elf::{File, Slot};
use super::{Body, Cpu};
use crate::{Error, Program, Result, find_segment, host_memory, lock};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::fs;
use std::io::{self, Write};
use std::ops::{ControlFlow, Range};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The note of a binary that holds the runtime, up to its content: the lengths of name and content,
/// the type, and the name.
pub const NOTE_HEADER: &[u8; 24] = b"\x09\0\0\0\x04\0\0\0\x01\0\0\0Warpline\0\0\0\0";

const PAGE: usize = 4096;

/// The addresses of each original, and how far its copy lies from it.
type Distances = Vec<(Range<usize>, usize)>;

/// Null, or a list that is never freed, so that a call through a pointer takes no lock.
static DISTANCES: AtomicPtr<Distances> = AtomicPtr::new(std::ptr::null_mut());

fn distances() -> &'static [(Range<usize>, usize)] {
    // SAFETY: see `DISTANCES`.
    unsafe { DISTANCES.load(Ordering::Acquire).as_ref() }.map_or(&[], Vec::as_slice)
}

/// The device's address for one in a binary of the host's. Any other is unchanged.
extern "C" fn translate(address: usize) -> usize {
    let found = distances().iter().find(|(original, _)| original.contains(&address));
    found.map_or(address, |&(_, distance)| address.wrapping_add(distance))
}

/// The host's own address for one in a copy of the CPU device's. Any other stays as it is.
pub fn original_address(address: usize) -> usize {
    let mut candidates =
        distances().iter().map(|(it, distance)| (it, address.wrapping_sub(*distance)));
    candidates.find(|(original, address)| original.contains(address)).map_or(address, |it| it.1)
}

/// The host's own code for a function of a copy's.
pub(crate) fn original_of(body: Body) -> Body {
    // SAFETY: it is the same function, in the original.
    unsafe { std::mem::transmute::<usize, Body>(original_address(body as usize)) }
}

/// Whether a range lies in one of the copies.
pub(super) fn hold(range: Range<usize>) -> bool {
    distances().iter().any(|(original, distance)| {
        let start = range.start.wrapping_sub(*distance);
        original.contains(&start) && range.len() <= original.end - start
    })
}

/// A loaded executable or library.
#[derive(Clone, Default, PartialEq)]
struct Original {
    base: usize,
    addresses: Range<usize>,
    /// The loader's name for it, which is empty for the executable.
    name: CString,
}

/// A reference to a loaded library.
struct Handle(usize);

impl Handle {
    fn open(name: &CStr, flags: c_int) -> Option<Self> {
        let name = if name.is_empty() { std::ptr::null() } else { name.as_ptr() };
        // SAFETY: it is loaded already, or is a copy, which runs no constructor.
        let handle = unsafe { libc::dlopen(name, flags) };
        (!handle.is_null()).then(|| Self(handle as usize))
    }

    fn of_loaded(name: &CStr) -> Option<Self> {
        Self::open(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD)
    }

    fn base(&self) -> usize {
        // SAFETY: a handle is the address of a `link_map`, which starts with the base.
        unsafe { (self.0 as *const usize).read() }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it came from `dlopen`, and is closed once.
        unsafe { libc::dlclose(self.0 as *mut _) };
    }
}

struct Copy {
    original: Original,
    /// The program's number for the original, once that has registered.
    serial: Option<u64>,
    /// Each word that the loader has filled, and the address that it gave it.
    slots: Vec<(usize, usize)>,
    handle: Handle,
    /// A debugger reads the copy's symbols from it.
    _file: fs::File,
}

#[derive(Default)]
pub(crate) struct Copies(Mutex<Vec<Copy>>);

impl Copies {
    /// The device's address for a variable of the host's, if its binary has a copy.
    pub(crate) fn address_of(&self, host: usize) -> Option<u64> {
        Some(translate(host)).filter(|&it| it != host).map(|it| it as u64)
    }

    pub(super) fn code_of(&self, body: Body) -> Result<Body> {
        let address = self.address_of(body as usize).ok_or_else(|| {
            Error::new("the program has no device code for this target region")
                .help("link with `warpline cc`")
        })?;
        // SAFETY: it is the same function, in the copy.
        Ok(unsafe { std::mem::transmute::<usize, Body>(address as usize) })
    }
}

impl Cpu {
    /// Copies what has been loaded since the last time, and drops the copies of what is gone.
    pub(crate) fn follow(&self, program: &Program) -> Result<()> {
        let registered: BTreeMap<_, _> =
            program.binaries().iter().map(|(&serial, it)| (serial, it.binary.address)).collect();
        let originals = originals();
        let is_stale = |copy: &mut Copy| {
            !originals.contains(&copy.original)
                || copy.serial.is_some_and(|it| !registered.contains_key(&it))
        };
        let stale: Vec<_> = lock(&self.copies.0).extract_if(.., is_stale).collect();
        let is_copied =
            |copies: &[Copy], it: &Original| copies.iter().any(|copy| copy.original == *it);
        let mut made = Vec::new();
        for original in originals.iter().filter(|it| !is_copied(&lock(&self.copies.0), it)) {
            made.extend(Copy::load(original, self.threads.replace)?);
        }

        let mut copies = lock(&self.copies.0);
        // Another thread may have been quicker.
        let wanted: Vec<_> = made.extract_if(.., |it| !is_copied(&copies, &it.original)).collect();
        if !stale.is_empty() || !wanted.is_empty() {
            copies.extend(wanted);
            let distance = |it: &Copy| it.handle.base().wrapping_sub(it.original.base);
            let list = copies.iter().map(|it| (it.original.addresses.clone(), distance(it)));
            DISTANCES.store(Box::into_raw(Box::new(list.collect())), Ordering::Release);
        }
        for copy in copies.iter_mut() {
            let own =
                registered.iter().find(|(_, address)| copy.original.addresses.contains(address));
            copy.serial = copy.serial.or(own.map(|(&serial, _)| serial));
            copy.point_at_copies();
        }
        drop(copies);
        lock(&self.followed_arguments).clear();
        Ok(())
    }
}

/// The loaded binaries that have the runtime's note.
fn originals() -> Vec<Original> {
    let mut all = BTreeMap::<usize, (Original, bool)>::new();
    find_segment::<()>(|segment| {
        let new = || Original {
            base: segment.base,
            addresses: segment.addresses.clone(),
            name: segment.name.to_owned(),
        };
        if segment.kind == libc::PT_LOAD || segment.kind == libc::PT_NOTE {
            let (Original { addresses, .. }, has_note) =
                all.entry(segment.base).or_insert_with(|| (new(), false));
            *addresses = addresses.start.min(segment.addresses.start)
                ..addresses.end.max(segment.addresses.end);
            if segment.kind == libc::PT_NOTE && !segment.addresses.is_empty() {
                // SAFETY: the notes of a loaded object are mapped.
                let notes = unsafe { host_memory::bytes(&segment.addresses) };
                *has_note |= notes.windows(NOTE_HEADER.len()).any(|it| it == NOTE_HEADER);
            }
        }
        ControlFlow::Continue(())
    });
    all.into_values().filter_map(|(original, has_note)| has_note.then_some(original)).collect()
}

impl Original {
    /// The loader's own name may be relative to a folder that the program has left. A file that
    /// has been replaced is listed as deleted, and so is not found.
    fn path(&self) -> io::Result<PathBuf> {
        let maps = fs::read("/proc/self/maps")?;
        let start = format!("{:x}-", self.addresses.start);
        let line =
            maps.split(|&byte| byte == b'\n').find(|line| line.starts_with(start.as_bytes()));
        let path = line.and_then(|line| Some(&line[line.iter().position(|&byte| byte == b'/')?..]));
        let path = Path::new(OsStr::from_bytes(path.unwrap_or(self.name.to_bytes())));
        Ok(if self.name.is_empty() && !path.exists() { "/proc/self/exe".as_ref() } else { path }
            .to_owned())
    }

    fn read(&self) -> io::Result<File> {
        let refuse = |why| Err(io::Error::other(why));
        let Some(file) = File::parse(fs::read(self.path()?)?) else {
            return refuse("it has no table of sections");
        };
        if !file.is_position_independent() {
            return refuse("it is not position-independent, so link it without `-no-pie`");
        }
        // SAFETY: the first page of a loaded binary is mapped.
        let loaded =
            unsafe { host_memory::bytes(&(self.addresses.start..self.addresses.start + PAGE)) };
        match file.headers().is_some_and(|it| loaded.starts_with(it)) {
            true => Ok(file),
            false => refuse("its file has changed since it was loaded"),
        }
    }
}

impl Copy {
    /// Gives `None` if the original has been unloaded meanwhile.
    fn load(original: &Original, replace: fn(&CStr) -> Option<usize>) -> Result<Option<Self>> {
        // This also waits for a thread that is still loading it.
        let Some(_kept) = Handle::of_loaded(&original.name).filter(|it| it.base() == original.base)
        else {
            return Ok(None);
        };
        let (handle, _file, slots) = load_again(original).map_err(|error| {
            let name = if original.name.is_empty() {
                "the executable".into()
            } else {
                original.name.to_string_lossy()
            };
            Error::new(format!("the `cpu` device cannot load its copy of {name}: {error}"))
        })?;
        let bind = |slot: Slot| {
            let own = handle.base() + slot.offset;
            // The original may have been opened in a group, and bound to another member's symbol.
            let source = if slot.is_fixed { original.base + slot.offset } else { own };
            // SAFETY: a relocation names a word of each binary, and all the copy's are writable.
            unsafe {
                let replacement = replace(&slot.symbol);
                let target =
                    replacement.unwrap_or_else(|| (source as *const usize).read_unaligned());
                (own as *mut usize).write_unaligned(target);
                // A replacement is the runtime's, whose state is in the original.
                replacement.is_none().then_some((own, target))
            }
        };
        let slots = slots.into_iter().filter_map(bind).collect();
        Ok(Some(Self { original: original.clone(), serial: None, slots, handle, _file }))
    }

    fn point_at_copies(&mut self) {
        self.slots.retain(|&(slot, target)| {
            let copy = translate(target);
            if copy != target {
                // SAFETY: it is a word of this copy, whose code has not yet needed the other's.
                unsafe { (slot as *mut usize).write_unaligned(copy) };
            }
            copy == target
        });
    }
}

fn load_again(original: &Original) -> io::Result<(Handle, fs::File, Vec<Slot>)> {
    let mut file = original.read()?;
    let mut edit = || {
        file.make_inert()?;
        file.redirect_calls(translate as *const () as usize)?;
        file.forward_foreign_functions(original.base)?;
        file.slots()
    };
    let slots = edit().ok_or_else(|| io::Error::other("its file is damaged"))?;
    // SAFETY: the name is a string, and a new descriptor has no other owner.
    let mut stored =
        match unsafe { libc::memfd_create(c"warpline-cpu".as_ptr(), libc::MFD_CLOEXEC) } {
            // SAFETY: as above.
            descriptor @ 0.. => unsafe { fs::File::from_raw_fd(descriptor) },
            _ => return Err(io::Error::last_os_error()),
        };
    stored.write_all(&file.bytes)?;
    // The loader goes by names, and may have kept an earlier copy that had this descriptor.
    let name_of = |slashes| {
        let path =
            format!("/proc/{}/fd{}{}", std::process::id(), "/".repeat(slashes), stored.as_raw_fd());
        CString::new(path).unwrap_or_default()
    };
    let name =
        (1..).map(name_of).find(|name| Handle::of_loaded(name).is_none()).unwrap_or_default();
    let handle = Handle::open(&name, libc::RTLD_NOW | libc::RTLD_LOCAL).ok_or_else(|| {
        // SAFETY: `dlopen` has just failed, so there is a message.
        io::Error::other(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy())
    })?;
    Ok((handle, stored, slots))
}
