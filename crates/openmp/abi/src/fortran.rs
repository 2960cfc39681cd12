//! The routines through which compiled Fortran turns arrays into the items of a request, and how it reaches a library
//! that gfortran has built.
//!
//! Each object file has its own copy, from `lower/support/host/fortran.c`, so they may change freely.
//!
//! A *range* is three `long`s: the first index and the last, counted from 0, and the stride in bytes.
//! A *mapper* is null, or a `void (void *request, unsigned flags, void *element, void *object)` that
//! adds the items for the parts of one element.

/// Among an item's [`crate::offload::flags`]: the request is an update.
pub const UPDATE: u32 = 1 << 30;
/// Likewise: only the mapper's items are copied, and not the elements as a whole.
pub const BY_MAPPER: u32 = 1 << 29;

functions! {
    Routine {
        /// Adds a section of the array at `base`, which is null if that is absent. The other operands are
        /// those of [`crate::offload::Entry::Item`], but that `size` is an element's. A descriptor of the whole
        /// array follows the ranges, for the checker.
        MapSection = "void" map_section "void *request, const char *name, unsigned flags, char *base, void *object, void *base_pointer, long size, long rank, const void *ranges, void *mapper";
        /// Likewise for what a descriptor describes. That gives the strides, and all if `ranges` is null.
        /// `object` is null unless the array lies in a structure.
        MapDescribed = "void" map_described "void *request, const char *name, unsigned flags, const void *descriptor, void *object, void *base_pointer, const void *ranges, void *mapper";
        /// Returns how many bytes an array spans, and gives the distance from its first element to the lowest.
        Span = "long" span "const void *descriptor, long *start";
        /// Describes an array as gfortran does, in `room`. Returns that, or null if `descriptor` is.
        ForGfortran = "void *" for_gfortran "const void *descriptor, void *room";
    }
}

/// Starts the name of a module that declares what one of gfortran's defines.
pub const FOREIGN_MODULE: &str = "gfortran$";
/// The size of gfortran's largest descriptor.
pub const FOREIGN_DESCRIPTOR_WORDS: u64 = 5 + 3 * 15;

/// A procedure or a variable of such a module. Its name there is followed by `$MODULE` if another module defines it, and
/// by `$POSITION` for each descriptor among its parameters.
pub struct Foreign {
    /// The library's.
    pub symbol: String,
    pub descriptors: Vec<usize>,
}

impl Foreign {
    /// From Flang's symbol. That of a constant or of a type's description gives nothing.
    pub fn of(symbol: &str) -> Option<Self> {
        let (module, name) =
            symbol.strip_prefix("_QM")?.strip_prefix(FOREIGN_MODULE)?.split_once(['P', 'E'])?;
        if name.contains(|it: char| it == '.' || it.is_ascii_uppercase()) {
            return None;
        }
        let mut parts = name.split('$').peekable();
        let name = parts.next()?;
        let origin = parts.next_if(|it| it.parse::<usize>().is_err()).unwrap_or(module);
        let descriptors = parts.map(|it| it.parse().ok()).collect::<Option<_>>()?;
        Some(Foreign { symbol: format!("__{origin}_MOD_{name}"), descriptors })
    }
}
