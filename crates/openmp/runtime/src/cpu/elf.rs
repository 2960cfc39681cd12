//! Edits the file of an executable or a library, so that the loader takes it for another library.

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, Elf64_Sym};
use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::ops::Range;
use warpline_abi::offload::{CALLEE_SECTION, FOREIGN_SECTION};

const SHT_SYMTAB: u32 = 2;
const SHT_RELA: u32 = 4;
const SHT_DYNAMIC: u32 = 6;
const SHT_DYNSYM: u32 = 11;
const SHF_ALLOC: u64 = 2;
const STT_FUNC: u8 = 2;

/// The loader does nothing for it in a library.
const DT_DEBUG: u64 = 21;
const DT_FLAGS_1: u64 = 0x6fff_fffb;
const DF_1_PIE: u64 = 0x0800_0000;
/// `DT_INIT`, `DT_FINI`, `DT_SONAME`, `DT_INIT_ARRAY`, `DT_FINI_ARRAY` and `DT_PREINIT_ARRAY`
const DROPPED_TAGS: [u64; 6] = [12, 13, 14, 25, 26, 32];

const R_X86_64_64: u64 = 1;
const R_X86_64_GLOB_DAT: u64 = 6;
const R_X86_64_JUMP_SLOT: u64 = 7;

/// `jmp *0(%rip)`, which an address follows.
const JUMP_TO_ADDRESS: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
const JUMP_BY_DISTANCE: u8 = 0xe9;
/// How `int3` and the forms of `nop` start.
const PADDING: [u8; 4] = [0xcc, 0x66, 0x0f, 0x90];

/// A structure of integers with no padding, for which any bytes are a value.
trait Plain: Copy {}
impl Plain for Elf64_Ehdr {}
impl Plain for Elf64_Phdr {}
impl Plain for Elf64_Shdr {}
impl Plain for Elf64_Sym {}
impl Plain for i32 {}
impl<const N: usize> Plain for [u64; N] {}

/// A word that the loader fills with a symbol's address.
pub(super) struct Slot {
    /// From the base.
    pub(super) offset: usize,
    pub(super) symbol: CString,
    /// Whether the original's word is filled as it is loaded, and never changes.
    pub(super) is_fixed: bool,
}

/// Each method gives `None` if the file is not as its headers say.
pub(super) struct File {
    pub(super) bytes: Vec<u8>,
    header: Elf64_Ehdr,
    sections: Vec<Elf64_Shdr>,
}

fn read<T: Plain>(bytes: &[u8], at: usize) -> Option<T> {
    let bytes = bytes.get(at..)?.get(..size_of::<T>())?;
    // SAFETY: there are enough bytes, and any are a `T`.
    Some(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

fn extent(section: &Elf64_Shdr) -> Range<usize> {
    section.sh_offset as usize..section.sh_offset.saturating_add(section.sh_size) as usize
}

impl File {
    pub(super) fn parse(bytes: Vec<u8>) -> Option<Self> {
        let header: Elf64_Ehdr = read(&bytes, 0)?;
        let section =
            |index| read(&bytes, header.e_shoff as usize + index * size_of::<Elf64_Shdr>());
        let sections = (0..header.e_shnum.into()).map(section).collect::<Option<Vec<_>>>()?;
        (!sections.is_empty()).then_some(Self { bytes, header, sections })
    }

    pub(super) fn is_position_independent(&self) -> bool {
        self.header.e_type == libc::ET_DYN
    }

    fn write<T: Plain>(&mut self, at: usize, value: T) -> Option<()> {
        let bytes = self.bytes.get_mut(at..)?.get_mut(..size_of::<T>())?;
        // SAFETY: there are enough bytes, and a `T` has no padding.
        unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(value) };
        Some(())
    }

    /// Each with its place in the file.
    fn table<T: Plain>(&self, extent: Range<usize>) -> Option<Vec<(usize, T)>> {
        extent.step_by(size_of::<T>()).map(|at| Some((at, read(&self.bytes, at)?))).collect()
    }

    fn segments(&self) -> Option<Vec<(usize, Elf64_Phdr)>> {
        let start = self.header.e_phoff as usize;
        self.table(start..start + usize::from(self.header.e_phnum) * size_of::<Elf64_Phdr>())
    }

    fn text(&self, strings: u32, offset: u32) -> Option<&CStr> {
        let strings = self.bytes.get(extent(self.sections.get(strings as usize)?))?;
        CStr::from_bytes_until_nul(strings.get(offset as usize..)?).ok()
    }

    fn section_named(&self, name: &str) -> Option<Elf64_Shdr> {
        let name_of = |it: &Elf64_Shdr| self.text(self.header.e_shstrndx.into(), it.sh_name);
        self.sections
            .iter()
            .copied()
            .find(|it| name_of(it).map(CStr::to_bytes) == Some(name.as_bytes()))
    }

    fn section_of(&self, kind: u32) -> Option<Elf64_Shdr> {
        self.sections.iter().copied().find(|it| it.sh_type == kind)
    }

    /// Its header and its table of segments, which are the same in memory.
    pub(super) fn headers(&self) -> Option<&[u8]> {
        self.bytes.get(..self.segments()?.last()?.0 + size_of::<Elf64_Phdr>())
    }

    /// Leaves it no name, note, constructor or destructor, and keeps what is relocated writable.
    pub(super) fn make_inert(&mut self) -> Option<()> {
        for (at, mut segment) in self.segments()? {
            if matches!(segment.p_type, libc::PT_NOTE | libc::PT_GNU_RELRO) {
                segment.p_type = libc::PT_NULL;
                self.write(at, segment)?;
            }
        }
        for (at, [tag, value]) in self.table::<[u64; 2]>(extent(&self.section_of(SHT_DYNAMIC)?))? {
            match tag {
                DT_FLAGS_1 => self.write(at, [tag, value & !DF_1_PIE])?,
                _ if DROPPED_TAGS.contains(&tag) => self.write(at, [DT_DEBUG, 0])?,
                _ => {}
            }
        }
        Some(())
    }

    /// Has compiled code ask `translate` where each call through a pointer is to go.
    pub(super) fn redirect_calls(&mut self, translate: usize) -> Option<()> {
        let words = self.section_named(CALLEE_SECTION).map_or(0..0, |it| extent(&it));
        words.step_by(size_of::<u64>()).try_for_each(|at| self.write(at, [translate as u64]))
    }

    /// Makes each function that Warpline's code calls, but did not compile, jump to the original at
    /// `base`. So an allocator, a sanitizer or a language's runtime keeps one state.
    pub(super) fn forward_foreign_functions(&mut self, base: usize) -> Option<()> {
        let names = self.section_named(FOREIGN_SECTION).map_or(0..0, |it| extent(&it));
        let names: HashSet<_> = self.bytes.get(names)?.split(|&byte| byte == 0).collect();
        let table = self.section_of(SHT_SYMTAB).or(self.section_of(SHT_DYNSYM))?;
        let mut symbols: Vec<Elf64_Sym> =
            self.table(extent(&table))?.into_iter().map(|it| it.1).collect();
        symbols.retain(|it| {
            let is_named = |name: &CStr| !name.is_empty() && names.contains(name.to_bytes());
            it.st_info & 0xf == STT_FUNC
                && it.st_shndx != 0
                && self.text(table.sh_link, it.st_name).is_some_and(is_named)
        });
        let starts: Vec<_> = symbols.iter().filter_map(|it| self.room_for_jump(it)).collect();
        for (address, at) in starts {
            let jump = [&JUMP_TO_ADDRESS[..], &(base + address).to_le_bytes()].concat();
            self.bytes.get_mut(at..at + jump.len())?.copy_from_slice(&jump);
        }
        Some(())
    }

    /// The address and the place in the file at which a jump takes over a function.
    fn room_for_jump(&self, function: &Elf64_Sym) -> Option<(usize, usize)> {
        let section = self.sections.get(usize::from(function.st_shndx))?;
        let (address, size) = (function.st_value as usize, function.st_size as usize);
        let at = (function.st_value.checked_sub(section.sh_addr)? + section.sh_offset) as usize;
        let is_padded = address.is_multiple_of(16) && PADDING.contains(self.bytes.get(at + size)?);
        if size >= JUMP_TO_ADDRESS.len() + size_of::<u64>() || size > 0 && is_padded {
            return Some((address, at));
        }
        // A sanitizer's `malloc` is only a jump to the real one.
        let distance =
            read::<i32>(&self.bytes, at + 1).filter(|_| self.bytes[at] == JUMP_BY_DISTANCE)?;
        let moved = |from: usize| from.checked_add_signed(distance as isize + 5);
        Some((moved(address)?, moved(at).filter(|at| extent(section).contains(at))?))
    }

    pub(super) fn slots(&self) -> Option<Vec<Slot>> {
        let symbols = self.section_of(SHT_DYNSYM)?;
        let mut slots = Vec::new();
        for section in
            self.sections.iter().filter(|it| it.sh_type == SHT_RELA && it.sh_flags & SHF_ALLOC != 0)
        {
            for (_, [offset, detail, _]) in self.table::<[u64; 3]>(extent(section))? {
                let (index, kind) = ((detail >> 32) as usize, detail & 0xffff_ffff);
                if matches!(kind, R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT) {
                    let at = symbols.sh_offset as usize + index * size_of::<Elf64_Sym>();
                    let name = read::<Elf64_Sym>(&self.bytes, at)?.st_name;
                    let symbol = self.text(symbols.sh_link, name)?.to_owned();
                    slots.push(Slot {
                        offset: offset as usize,
                        symbol,
                        is_fixed: kind == R_X86_64_GLOB_DAT,
                    });
                }
            }
        }
        Some(slots)
    }
}
