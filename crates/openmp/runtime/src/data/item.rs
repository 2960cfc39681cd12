//! One list item of a `map`, `to` or `from` clause, reduced to addresses.

use crate::{Error, Result};
use std::ffi::CStr;
use std::ops::Range;
use warpline_abi::offload::flags;

/// No object lies below this address, so an item that does was reached through a null pointer.
const LOWEST_ADDRESS: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub to: bool,
    pub from: bool,
    pub always: bool,
    pub delete: bool,
    pub present: bool,
    /// No clause names the item, so it is enough that part of it is mapped already.
    pub implicit: bool,
    /// The item is a member of the structure at its base, and shares a block with its siblings.
    pub member: bool,
    /// The device is to use the host's storage.
    pub in_place: bool,
    /// The item only widens a new block of its siblings, and has no reference of its own.
    pub with_siblings: bool,
    /// The host's storage is only the first value of a firstprivate variable.
    pub owned: bool,
    /// The item is a Fortran descriptor: see [`super::descriptors`].
    pub descriptor: bool,
    /// The item is a Fortran component that no clause names: see [`super::components`].
    pub with_parent: bool,
    /// The item may be device memory, and then needs no storage.
    pub if_on_host: bool,
    /// The base pointer is a temporary, whose storage may belong to something else by now.
    pub unattached: bool,
    /// The item maps nothing, and is a component that the region names: see [`super::members`].
    pub used: bool,
}

impl Modifiers {
    pub fn from_flags(bits: u32) -> Self {
        let has = |flag| bits & flag != 0;
        Self {
            to: has(flags::TO),
            from: has(flags::FROM),
            always: has(flags::ALWAYS),
            delete: has(flags::DELETE),
            present: has(flags::PRESENT),
            implicit: has(flags::IMPLICIT),
            member: has(flags::MEMBER),
            in_place: has(flags::SELF),
            with_siblings: has(flags::WITH_SIBLINGS),
            owned: has(flags::OWNED),
            descriptor: has(flags::DESCRIPTOR),
            with_parent: has(flags::WITH_PARENT),
            if_on_host: has(flags::IF_ON_HOST),
            unattached: has(flags::UNATTACHED),
            used: has(flags::USED),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// The item as the program spells it.
    pub name: &'a CStr,
    /// The address that code reaches the item from: its variable's, or its base pointer's value.
    pub base: usize,
    pub begin: usize,
    /// Zero for a pointer that is only to be looked up.
    pub size: usize,
    /// Where the base pointer is stored, if the item has one.
    pub base_pointer: Option<usize>,
    pub modifiers: Modifiers,
}

impl Item<'_> {
    pub fn range(&self) -> Range<usize> {
        self.begin..self.begin + self.size
    }

    /// Where the pointer is stored that is to lead to the item on the device.
    pub(crate) fn attached_pointer(&self) -> Option<usize> {
        self.base_pointer.filter(|_| !self.modifiers.unattached)
    }

    pub(crate) fn is_section(&self) -> bool {
        self.name.to_bytes().ends_with(b"]")
    }

    /// Refuses an item that cannot be a range of memory.
    pub(crate) fn check_bounds(&self) -> Result<()> {
        if (self.size as isize) < 0 || self.begin.checked_add(self.size).is_none() {
            return Err(Error::new(format!("{} has a negative length", self.quoted())));
        }
        Ok(())
    }

    /// Refuses to copy an item whose base pointer is null.
    pub(crate) fn check_not_null(&self) -> Result<()> {
        if self.begin < LOWEST_ADDRESS || self.base == 0 {
            let message = format!("{} is reached through a null pointer", self.quoted());
            return Err(Error::new(message).help("allocate it first, or give it a length of 0"));
        }
        Ok(())
    }

    pub(crate) fn absence(&self) -> Error {
        Error::new(format!("{} must be `present`, but is not on the device", self.quoted()))
            .help("map it first, with `target data` or `target enter data`")
    }

    pub(crate) fn quoted(&self) -> String {
        format!("`{}`", self.name.to_string_lossy())
    }
}
