//! A kernel's arguments, on both sides: what the host adds to the request, and what the kernel makes
//! of it.
//!
//! A descriptor travels as those of its words that the kernel reads. Each region that uses it puts it
//! together again, so it needs no memory, and a constant stride stays one.

use warpline_abi::fortran::{BY_MAPPER, Routine};
use warpline_abi::offload::{Entry, Passing, flags};
use warpline_abi::outline::Outline;

use super::builder::Is;
use super::function::Function;
use super::map_info::MapInfo;
use super::mapping::{Needed, Request};
use super::private::Privatiser;
use super::usage::{Components, Usage};
use super::{Translated, Translator};
use crate::mlir::Value;
use crate::mlir::types::{self, LONG, POINTER, descriptor};
use crate::variables::{Holding, Variable};

/// A kernel's parameters may take 4 KiB, and GPU lowering adds some. Further descriptors are copied.
const MOST_ARGUMENTS: u32 = 320;

/// For a string that no clause names. Flang makes it `firstprivate`, but to OpenMP it is no scalar.
const MAPPED: u32 = Passing::Address.flags() | flags::IMPLICIT | flags::TO | flags::FROM;

/// A kernel that is being written, in the form that `warpline_abi::outline` describes.
pub struct Kernel {
    pub function: Function,
    pub request: Request,
    /// The block's number.
    pub number: Value,
    /// The address of its captures, each of which is the address of an argument.
    pub captures: Value,
    pub count: u32,
    /// Whether the host has found that the first stride of each array is the size of an element.
    pub has_unit_strides: bool,
    /// The components that the region names, of any variable.
    pub components: Components,
    /// Those of them that are pointers.
    pub pointers: Components,
}

/// A descriptor to be passed.
pub struct Described<'a> {
    pub name: &'a str,
    pub address: Value,
    pub ty: &'a str,
    pub variable: &'a Variable,
    /// The size of an element, if it is a constant.
    pub element_size: Option<u64>,
    /// The name of its declared type, if that is derived.
    pub derived: Option<&'a str>,
}

/// What the kernel's descriptor is to lead to.
#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    /// The data on the device.
    Translated,
    Unchanged,
    /// A copy of the data that belongs to the launch.
    Copied,
}

impl<'a> Described<'a> {
    pub fn of(info: &'a MapInfo) -> Self {
        let element = info.data().map(|data| types::element(&data.ty));
        let is_known = !info.variable.has_dynamic_size && !info.variable.is_character;
        let element_size = element.filter(|_| is_known).map(types::size);
        Described {
            name: &info.name,
            address: info.address,
            ty: &info.ty,
            variable: &info.variable,
            element_size,
            derived: element.and_then(types::name),
        }
    }

    /// The size of an element, if the kernel gains by knowing that to be the first stride.
    pub fn unit_stride(&self, usage: &Usage) -> Option<u64> {
        let is_read = descriptor::rank(self.ty) > Some(0) && usage.reads(descriptor::stride(0));
        self.element_size.filter(|_| is_read && usage.touches_data)
    }
}

impl Translator<'_> {
    /// Gives the address of the argument inside the kernel. `apart` are its flags if the teams cannot
    /// tell whether they share it.
    fn pass_either(
        &mut self,
        kernel: &mut Kernel,
        name: &str,
        [shared, apart]: [u32; 2],
        [address, size]: [Value; 2],
    ) -> Value {
        let (name, chosen) = (self.string(name), self.ask(Outline::Flags, &[kernel.number]));
        self.call(Entry::Argument, &[kernel.request.handle, name, chosen, address, size]);
        kernel.count += 1;
        let (slot, captures) = (kernel.count.into(), kernel.captures);
        self.within(&mut kernel.function, |this| {
            let slot = this.field(captures, slot);
            let (inside, size) = (this.load(POINTER, slot), this.as_integer(size).unwrap_or(0));
            let operands = [name, this.int(shared), inside, this.long(size), this.int(apart)];
            this.call(Outline::Bind, &operands);
            inside
        })
    }

    fn pass(
        &mut self,
        kernel: &mut Kernel,
        name: &str,
        passing: Passing,
        address: Value,
        size: u64,
    ) -> Value {
        let size = self.bytes(size);
        self.pass_either(kernel, name, [passing.flags(); 2], [address, size])
    }

    /// Passes an address that the items of the request translate, or with `is_translated` false, none.
    pub(super) fn pass_address(
        &mut self,
        kernel: &mut Kernel,
        name: &str,
        address: Value,
        is_translated: bool,
    ) -> Value {
        let passing = if is_translated { Passing::Address } else { Passing::DeviceAddress };
        let size = self.long(0);
        self.pass_either(kernel, name, [passing.flags() | flags::IMPLICIT; 2], [address, size])
    }

    /// Passes an integer or an address as it is.
    pub(super) fn pass_value(&mut self, kernel: &mut Kernel, name: &str, value: Value) -> Value {
        if self.as_integer(value).is_some() {
            return value;
        }
        let ty = self.type_of(value);
        let passing = if &*ty == POINTER { Passing::DevicePointer } else { Passing::Value };
        let local = self.local_with(value);
        let inside = self.pass(kernel, name, passing, local, types::size(&ty));
        self.within(&mut kernel.function, |this| this.load(&ty, inside))
    }

    /// Passes a copy of a variable that has no descriptor.
    pub(super) fn pass_copy(
        &mut self,
        kernel: &mut Kernel,
        name: &str,
        address: Value,
        ty: &str,
        is_implicit: bool,
    ) -> Value {
        let (address, is_present) = self.readable(name, address, ty);
        let (size, implicit) = (types::size(ty), if is_implicit { flags::IMPLICIT } else { 0 });
        let is_small = matches!(size, 1 | 2 | 4 | 8) && types::array(ty).is_none();
        let passings = [Passing::Copy, if is_small { Passing::Value } else { Passing::Copy }];
        let size = self.bytes(size);
        let inside = self.pass_either(
            kernel,
            name,
            passings.map(|it| it.flags() | implicit),
            [address, size],
        );
        let Some(is_present) = is_present else { return inside };
        let is_present = self.pass_value(kernel, name, is_present);
        self.within(&mut kernel.function, |this| this.zero_unless(is_present, inside))
    }

    /// Gives the address of the kernel's descriptor.
    pub(super) fn pass_descriptor(
        &mut self,
        kernel: &mut Kernel,
        described: &Described,
        base: Base,
        usage: &Usage,
    ) -> Value {
        let &Described { name, ty, variable, .. } = described;
        let (address, is_present) = self.readable(name, described.address, ty);
        let is_present = is_present.map(|it| self.pass_value(kernel, name, it));
        let may_change = usage.may_write_descriptor && variable.holding != Holding::Array;
        if base == Base::Translated && (may_change || kernel.count > MOST_ARGUMENTS) {
            self.attach_in_copy(kernel.request, name, address);
            let inside = self.pass(kernel, name, Passing::Copy, address, types::size(ty));
            let present =
                |this: &mut Self| is_present.map_or(inside, |it| this.zero_unless(it, inside));
            return self.within(&mut kernel.function, present);
        }
        let has_unit_stride = kernel.has_unit_strides && base == Base::Translated
            || variable.holding == Holding::Allocatable;
        let unit_stride = described.unit_stride(usage).filter(|_| has_unit_stride);
        let mut words = Vec::new();
        for index in (0..types::size(ty) / 8).filter(|&index| usage.reads(index)) {
            let word = match (unit_stride, described.element_size) {
                _ if index == descriptor::BASE => self.pass_base(kernel, name, address, base),
                _ if usage.follows_type
                    && Some(index) == descriptor::rank(ty).map(descriptor::dynamic_type) =>
                {
                    let own = self.field(address, 8 * index);
                    self.pass_dynamic_type(kernel, described, own)
                }
                (_, Some(size)) if index == descriptor::ELEMENT_SIZE => self.bytes(size),
                (Some(size), _) if index == descriptor::stride(0) => self.bytes(size),
                _ => {
                    let own = self.field(address, 8 * index);
                    let inside =
                        self.pass(kernel, &format!("the shape of {name}"), Passing::Value, own, 8);
                    self.within(&mut kernel.function, |this| this.load(LONG, inside))
                }
            };
            words.push((index, word));
        }
        let assemble = |this: &mut Self| {
            let local = this.local(ty);
            for (index, word) in words {
                let slot = this.field(local, 8 * index);
                this.store(word, slot);
            }
            is_present.map_or(local, |it| this.zero_unless(it, local))
        };
        if may_change {
            return self.within(&mut kernel.function, assemble);
        }
        let (inside, recipe) = self.aside(assemble);
        self.recipes.insert(inside, recipe);
        inside
    }

    /// The device has its own description of each type that this file knows. For any other it gets the
    /// host's address, and fails if it calls a binding.
    fn pass_dynamic_type(
        &mut self,
        kernel: &mut Kernel,
        described: &Described,
        slot: Value,
    ) -> Value {
        let known: Vec<_> = self.extensions(described.derived).into_iter().map(|it| it.1).collect();
        let (own, mut choice) = (self.load(POINTER, slot), self.long(-1));
        for (index, &description) in (0..).zip(&known) {
            let (is_own, index) = (self.compare(own, Is::Equal, description), self.long(index));
            choice = self.select(is_own, index, choice);
        }
        let [own, choice] = [own, choice].map(|it| self.pass_value(kernel, described.name, it));
        self.within(&mut kernel.function, |this| {
            (0..).zip(known).fold(own, |otherwise, (index, description)| {
                let index = this.long(index);
                let is_chosen = this.compare(choice, Is::Equal, index);
                this.select(is_chosen, description, otherwise)
            })
        })
    }

    /// Has the runtime translate the address in its copy of a descriptor, even if no item maps the data.
    fn attach_in_copy(&mut self, request: Request, name: &str, descriptor: Value) {
        let (data, name, nothing) =
            (self.load(POINTER, descriptor), self.string(name), self.long(0));
        let implicit = self.int(flags::IMPLICIT | flags::UNATTACHED);
        self.call(Entry::Item, &[request.handle, name, implicit, data, nothing, data, descriptor]);
    }

    fn pass_base(
        &mut self,
        kernel: &mut Kernel,
        name: &str,
        descriptor: Value,
        base: Base,
    ) -> Value {
        if base != Base::Copied {
            let passing =
                if base == Base::Translated { Passing::Pointer } else { Passing::DevicePointer };
            let inside = self.pass(kernel, name, passing, descriptor, 8);
            return self.within(&mut kernel.function, |this| this.load(POINTER, inside));
        }
        let (data, start) = (self.load(POINTER, descriptor), self.local(LONG));
        let size = self.ask(Routine::Span, &[descriptor, start]);
        let (start, zero) = (self.load(LONG, start), self.long(0));
        let (lowest, back) = (self.offset(data, start), self.binary("sub", zero, start));
        let copy = self.pass_either(kernel, name, [Passing::Copy.flags(); 2], [lowest, size]);
        let exists = self.is_not_zero(data);
        let [back, exists] = [back, exists].map(|value| self.pass_value(kernel, name, value));
        self.within(&mut kernel.function, |this| {
            let first = this.offset(copy, back);
            this.zero_unless(exists, first)
        })
    }

    /// Passes a mapped variable, whose items are in the request if the kernel touches its data.
    pub(super) fn pass_mapped(
        &mut self,
        kernel: &mut Kernel,
        info: &MapInfo,
        usage: &mut Usage,
    ) -> Value {
        if !info.is_indirect() || self.is_on_device(info.address) {
            let is_translated = usage.touches_data || info.is_indirect();
            return self.pass_address(kernel, &info.name, info.address, is_translated);
        } else if types::is_string(&info.ty) {
            usage.anything();
        }
        let base = if usage.touches_data { Base::Translated } else { Base::Unchanged };
        self.pass_descriptor(kernel, &Described::of(info), base, usage)
    }

    /// Passes a string of assumed length.
    pub(super) fn pass_string(
        &mut self,
        kernel: &mut Kernel,
        privatiser: &Privatiser,
        string: Value,
        is_mapped: bool,
    ) -> Value {
        let name = &privatiser.name;
        let (data, length) = (self.extract(string, 0, POINTER), self.extract(string, 1, LONG));
        let each = self.bytes(privatiser.variable.character_size);
        let (size, exists) = (self.binary("mul", length, each), self.is_not_zero(data));
        let size = self.zero_unless(exists, size);
        let own = if is_mapped { MAPPED } else { Passing::Copy.flags() };
        let data = self.pass_either(kernel, name, [own; 2], [data, size]);
        let [length, exists] = [length, exists].map(|value| self.pass_value(kernel, name, value));
        self.within(&mut kernel.function, |this| {
            let (blank, data) = (this.zero(&privatiser.ty), this.zero_unless(exists, data));
            let string = this.insert(blank, 0, data);
            this.insert(string, 1, length)
        })
    }

    /// Passes a variable that is private to the region. Says too whether the kernel must still make its
    /// own copy of that.
    pub(super) fn pass_private(
        &mut self,
        kernel: &mut Kernel,
        privatiser: &Privatiser,
        original: Value,
        derived: Option<&str>,
        usage: &mut Usage,
        is_implicit: bool,
    ) -> Translated<(Value, bool)> {
        let Privatiser { name, ty, variable, is_first, .. } = privatiser;
        let is_deep = derived.is_some_and(|it| self.has_deep_parts(it, Needed::ALL))
            && variable.holding != Holding::Pointer;
        let (mapper, to) = match is_deep {
            true => {
                (self.mapper(derived, None, name, Needed::ALL)?.0, self.int(flags::TO | BY_MAPPER))
            }
            false => (self.null(), self.int(0)),
        };
        let (handle, null) = (kernel.request.handle, self.null());
        if descriptor::rank(ty).is_none() {
            if !is_first && privatiser.initialise.is_empty() {
                return Ok((null, true));
            } else if *is_first && is_implicit && variable.is_character && derived.is_none() {
                let (exists, size) = (self.is_not_zero(original), self.bytes(types::size(ty)));
                let size = self.zero_unless(exists, size);
                return Ok((self.pass_either(kernel, name, [MAPPED; 2], [original, size]), false));
            } else if let Some(symbol) = self.as_symbol(mapper) {
                let (to, is_present) = (self.int(flags::TO), self.is_present(original));
                let operands = [handle, to, original, original];
                self.when(is_present, |this| {
                    Ok(_ = this.call_symbol(&symbol, &operands, None, ""))
                })?;
            }
            let inside = self.pass_copy(kernel, name, original, ty, is_implicit);
            return Ok((inside, is_deep || !is_first));
        }
        let is_absent = self.variables.may_be_absent(name) && variable.holding == Holding::Array;
        let address = if is_absent { self.array_if_present(original, ty) } else { original };
        if is_deep {
            let name = self.string(name);
            self.call(
                Routine::MapDescribed,
                &[handle, name, to, address, null, null, null, mapper],
            );
        }
        let base = match variable.holding {
            Holding::Pointer if *is_first => Base::Translated,
            _ if !is_deep && !is_first => Base::Unchanged,
            _ => Base::Copied,
        };
        let may_reallocate = variable.holding == Holding::Allocatable && usage.may_write_descriptor;
        let needs_copy = is_deep || !is_first || may_reallocate;
        if needs_copy {
            usage.anything();
            usage.may_write_descriptor = false;
        }
        let described = Described { name, address, ty, variable, element_size: None, derived };
        Ok((self.pass_descriptor(kernel, &described, base, usage), needs_copy))
    }
}
