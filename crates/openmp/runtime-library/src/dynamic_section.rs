//! What the loaded executable and libraries import, as their ELF dynamic sections say, and diverting that.

use std::ffi::CStr;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use warpline_runtime::{Segment, find_segment};

const PAGE_SIZE: usize = 4096;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_STRSZ: usize = 10;
const DT_JMPREL: usize = 23;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

/// `Elf64_Rela`
#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: isize,
}

pub struct DynamicSection<'a> {
    base: usize,
    /// Tags and their values.
    entries: &'a [[usize; 2]],
}

/// Where the object that holds an address is loaded.
pub fn base_of(address: usize) -> Option<usize> {
    find_segment(|segment| match segment.addresses.contains(&address) {
        true => ControlFlow::Break(segment.base),
        false => ControlFlow::Continue(()),
    })
}

/// The address that a name leads to in this process.
pub fn symbol(name: &CStr) -> Option<usize> {
    // SAFETY: the name is a string. `dlerror` forgets a failure, which is none of the program's.
    let address = unsafe { (libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()), libc::dlerror()).0 };
    (!address.is_null()).then(|| address.addr())
}

/// In an executable at a fixed address, an imported function's address is that of a stub. This gives
/// the function's own.
pub fn behind_stub(address: usize) -> Option<usize> {
    // SAFETY: `Dl_info` is plain pointers, which `dladdr` fills, and its name is a loaded string.
    let found = unsafe {
        let mut symbol: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const _, &mut symbol);
        (base_of(address) == Some(0) && symbol.dli_saddr.addr() == address).then_some(())?;
        (libc::dlsym(libc::RTLD_NEXT, symbol.dli_sname), libc::dlerror()).0
    };
    (!found.is_null()).then(|| found.addr())
}

/// The first answer of `visit`. No object is unloaded while it runs.
pub fn find<T>(mut visit: impl FnMut(DynamicSection<'_>) -> Option<T>) -> Option<T> {
    find_segment(|Segment { kind, addresses, base, .. }| {
        if kind != libc::PT_DYNAMIC {
            return ControlFlow::Continue(());
        }
        let count = addresses.len() / size_of::<[usize; 2]>();
        // SAFETY: the dynamic section of a loaded object is mapped, and is such an array.
        let entries = unsafe { std::slice::from_raw_parts(addresses.start as *const _, count) };
        visit(DynamicSection { base, entries })
            .map_or(ControlFlow::Continue(()), ControlFlow::Break)
    })
}

impl DynamicSection<'_> {
    pub fn base(&self) -> usize {
        self.base
    }

    fn value(&self, tag: usize) -> Option<usize> {
        let mut entries = self.entries.iter().take_while(|entry| entry[0] != 0);
        entries.find(|entry| entry[0] == tag).map(|entry| entry[1])
    }

    /// The loader has added the base already, unless the section is read-only.
    fn address(&self, tag: usize) -> Option<usize> {
        self.value(tag).map(|value| if value < self.base { value + self.base } else { value })
    }

    /// # Safety
    /// The tags must be those of a table of `T` and of its size.
    unsafe fn table<T>(&self, start: usize, size: usize) -> &[T] {
        let Some((start, size)) = self.address(start).zip(self.value(size)) else { return &[] };
        // SAFETY: the tables of a loaded object are mapped.
        unsafe { std::slice::from_raw_parts(start as *const T, size / size_of::<T>()) }
    }

    /// Whether it imports or exports a symbol.
    pub fn names(&self, symbol: &CStr) -> bool {
        // SAFETY: these are the tags of the string table.
        let (text, name) = (unsafe { self.table::<u8>(DT_STRTAB, DT_STRSZ) }, symbol.to_bytes());
        text.split(|&byte| byte == 0).any(|string| string.ends_with(name))
    }

    /// The addresses of the words through which it calls an imported function.
    pub fn slots(&self, function: &CStr) -> Vec<usize> {
        self.imports()
            .into_iter()
            .filter(|&(name, _)| name == function)
            .map(|(_, slot)| slot)
            .collect()
    }

    /// Each such word, after the name that it is for.
    pub fn imports(&self) -> Vec<(&CStr, usize)> {
        let Some((symbols, text)) = self.address(DT_SYMTAB).zip(self.address(DT_STRTAB)) else {
            return Vec::new();
        };
        let is_import =
            |it: &&Relocation| matches!(it.kind, R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT);
        // SAFETY: such a relocation has a symbol, whose name is in the string table.
        let name = |relocation: &Relocation| unsafe {
            let symbol = (symbols as *const libc::Elf64_Sym).add(relocation.symbol as usize);
            CStr::from_ptr((text + (*symbol).st_name as usize) as *const _)
        };
        // SAFETY: on x86-64 both tables are of relocations with addends.
        let tables = unsafe {
            [self.table::<Relocation>(DT_RELA, DT_RELASZ), self.table(DT_JMPREL, DT_PLTRELSZ)]
        };
        tables
            .into_iter()
            .flatten()
            .filter(is_import)
            .map(|it| (name(it), self.base + it.offset))
            .collect()
    }
}

pub struct Diversion {
    pub name: &'static CStr,
    /// Gets the address of the function of that name.
    pub real: &'static AtomicUsize,
    pub replacement: usize,
}

/// Diverts the calls of all that is loaded.
///
/// # Safety
/// Each replacement must be fit for all who call its function.
pub unsafe fn divert(all: &[Diversion]) {
    let executable = find_segment(|first| ControlFlow::Break(first.base));
    let found = all.iter().filter_map(|it| {
        let address = symbol(it.name)?;
        it.real.store(address, SeqCst);
        // An executable that takes a function's address stands for that function, and would call itself.
        Some((it, base_of(address).filter(|&base| Some(base) == executable)))
    });
    let (found, mut slots): (Vec<_>, Vec<_>) = (found.collect(), Vec::new());
    find::<()>(|section| {
        for (name, slot) in section.imports() {
            let wanted = found.iter().find(|it| it.0.name == name && it.1 != Some(section.base()));
            slots.extend(wanted.map(|it| (slot, it.0.replacement)));
        }
        None
    });
    // SAFETY: each slot is that of a loaded object, and the caller vouches for the rest.
    slots.into_iter().for_each(|(slot, function)| unsafe { overwrite(slot, function) });
}

/// Changes the function that an imported name leads to, unless its page cannot be written.
///
/// # Safety
/// The slot must be of a loaded object, and the function fit for all who call through it.
pub unsafe fn overwrite(slot: usize, function: usize) {
    let page = slot / PAGE_SIZE * PAGE_SIZE;
    // The loader protects only the pages that end within this segment.
    let is_protected = find_segment(|it| {
        let is_inside = it.addresses.contains(&slot) && page + PAGE_SIZE <= it.addresses.end;
        match it.kind == libc::PT_GNU_RELRO && is_inside {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    let allow = |access| {
        // SAFETY: the page is mapped, and stays readable.
        is_protected.is_none() || unsafe { libc::mprotect(page as _, PAGE_SIZE, access) } == 0
    };
    if allow(libc::PROT_READ | libc::PROT_WRITE) {
        // SAFETY: the slot is an aligned word, and is writable now.
        unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.store(function, SeqCst);
        allow(libc::PROT_READ);
    }
}
