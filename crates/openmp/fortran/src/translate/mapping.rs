//! The list items of `map`, `to` and `from`, as items of a request.
//!
//! Flang maps a descriptor like any other structure, and copies it for every directive. Here only the
//! data are mapped. A descriptor goes to a device only as a part of something that is there, and only
//! when it has changed.

use std::collections::HashSet;

use warpline_abi::fortran::{Routine, UPDATE};
use warpline_abi::offload::{Action, Entry, flags};

use super::map_info::{Bounds, DIRECTIONS, MapInfo};
use super::usage::Components;
use super::{Translated, Translator};
use crate::mlir::Value;
use crate::mlir::types::{self, BYTE, LONG, POINTER, descriptor};
use crate::variables::Holding;

/// What Flang gives as the last index in the strings of an array, if only their length is no constant.
const UNKNOWN_LENGTH: i64 = u32::MAX as i64;

#[derive(Clone, Copy)]
pub struct Request {
    pub handle: Value,
    /// A mapper serves all.
    pub action: Option<Action>,
    /// In a mapper, the flags of the item that it was called for and the object of that.
    pub outer: Option<[Value; 2]>,
}

/// Which components of a derived type are to be mapped with it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needed<'a> {
    /// Of the type itself, if not all.
    pub own: Option<&'a Components>,
    /// The pointers, at any depth, whose targets are mapped as if they were allocatable.
    pub pointers: Option<&'a Components>,
}

impl Needed<'_> {
    /// Every allocatable one.
    pub const ALL: Self = Needed { own: None, pointers: None };
}

impl Translator<'_> {
    pub(super) fn map_all(&mut self, request: Request, values: &[Value]) -> Translated {
        for mut info in self.variables_among(values)?.into_iter().flatten() {
            self.restore_descriptor(&mut info);
            self.map_variable(request, &info, Needed::ALL)?;
        }
        Ok(())
    }

    /// For an item with these of its own.
    pub(super) fn item_flags(&mut self, request: Request, own: u32) -> Value {
        let Some([outer, _]) = request.outer else {
            return self.int(own | if request.action == Some(Action::Update) { UPDATE } else { 0 });
        };
        let (allowed, added) = (self.int(own | !DIRECTIONS), self.int(own & !DIRECTIONS));
        let decayed = self.binary("and", outer, allowed);
        self.binary("or", decayed, added)
    }

    pub(super) fn map_variable(
        &mut self,
        request: Request,
        info: &MapInfo,
        needed: Needed,
    ) -> Translated {
        let object = request.outer.map_or(info.address, |[_, object]| object);
        if request.outer.is_none() {
            self.report_type(info);
        }
        // The descriptor of a component that is not mapped would come back without a value.
        let is_only_returned = info.data().unwrap_or(info).flags & DIRECTIONS == flags::FROM;
        let needed = Needed { own: needed.own.filter(|_| !is_only_returned), ..needed };
        let lists_only_members = self.lists_only_members(request, info);
        let has_holding_elements = lists_only_members && !info.is_partial && info.is_section();
        match info.data() {
            Some(data) => {
                self.send_own_descriptor(request, info);
                if has_holding_elements {
                    self.map_holding_elements(request, info)?;
                } else {
                    self.map_data(
                        request,
                        info,
                        data,
                        info.is_partial || lists_only_members,
                        needed,
                    )?;
                }
            }
            None if info.is_partial => {}
            None if has_holding_elements => self.map_holding_elements(request, info)?,
            None => {
                let member = if request.outer.is_some() { flags::MEMBER } else { 0 };
                self.map_storage(request, info, member, object, needed)?;
            }
        }
        // Each descriptor on the way, with the position of its data.
        let mut passed = Vec::from_iter(info.data().map(|_| (vec![0], info.address)));
        let mut unclaimed: Vec<_> = info.members.iter().filter(|(_, it)| it.is_data).collect();
        for (position, member) in info.members.iter().filter(|(_, it)| !it.is_data) {
            let holder = passed.iter().rfind(|(at, _)| position.starts_with(at));
            let object = holder.map_or(object, |&(_, descriptor)| self.load(POINTER, descriptor));
            // Several sections of one component each have their own data.
            let own = unclaimed.iter().position(|it| it.1.address == member.address);
            let Some((at, data)) = own.map(|index| unclaimed.remove(index)) else {
                self.map_storage(request, member, flags::MEMBER, object, Needed::ALL)?;
                continue;
            };
            // Flang makes a descriptor for a component whose lower bounds are not 1, and for one of an array.
            if member.variable.holding == Holding::Array {
                self.map_member_array(request, member, data, object)?;
                continue;
            }
            // A kernel must have the descriptor. Otherwise it is not to keep its structure present.
            let is_counted = request.action == Some(Action::Target);
            let size = self.bytes(types::size(&member.ty));
            self.send_descriptor(request, &member.name, [member.address, size, object], is_counted);
            let leads_on = info
                .members
                .iter()
                .any(|it| !it.1.is_data && it.0.len() > at.len() && it.0.starts_with(at));
            // One address must reach all the sections of a component, so they keep their distances.
            let is_split = info.members.iter().filter(|it| it.0 == *position).count() > 1;
            let flags = data.flags | if is_split { flags::MEMBER } else { 0 };
            self.map_data(
                request,
                member,
                &MapInfo { flags, ..data.clone() },
                leads_on && data.flags & DIRECTIONS == 0,
                Needed::ALL,
            )?;
            passed.push((at.clone(), member.address));
        }
        Ok(())
    }

    /// For `a(i)%b`: the element goes to the device, but none of it comes back unasked. Flang gives the
    /// bounds of only one, so all the array goes if there may be several.
    fn map_holding_elements(&mut self, request: Request, info: &MapInfo) -> Translated {
        if request.action == Some(Action::Update) {
            return Ok(());
        }
        let plain = |it: &MapInfo| MapInfo {
            flags: flags::IMPLICIT | flags::TO,
            mapper: None,
            ..it.clone()
        };
        let (mut array, none) = (plain(info), Components::new());
        let named = info.members.iter().filter(|(_, it)| !it.is_data);
        let elements: HashSet<_> = named.map(|(_, it)| it.name.split(")%").next()).collect();
        if elements.len() > 1 {
            array.name.truncate(info.name.find('(').unwrap_or(info.name.len()));
        }
        let needed = Needed { own: Some(&none), pointers: None };
        match info.data() {
            Some(data) => self.map_data(request, &array, &plain(data), false, needed),
            None => self.map_storage(request, &array, 0, info.address, needed),
        }
    }

    /// For an array, or a scalar with a descriptor, Flang gives the same operations for `a%b` as for `a, a%b`.
    pub(super) fn lists_only_members(&mut self, request: Request, info: &MapInfo) -> bool {
        let name = info.name.split('(').next().unwrap_or_default();
        request.outer.is_none()
            && info.members.iter().any(|(_, it)| !it.is_data)
            && self.directive().maps_only_components(name)
    }

    /// Whether this is the address of a `declare target` variable, which device code finds by its name.
    pub(super) fn is_on_device(&self, address: Value) -> bool {
        // A variable in a common block lies some bytes into that.
        let step = self.expressions.get(&self.resolve(address));
        let step = step.filter(|it| it.property("elem_type").map(types::element) == Some(BYTE));
        let block = step.filter(|it| it.is("llvm.getelementptr")).map(|it| it.operands[0]);
        let symbol = self.as_symbol(block.unwrap_or(address));
        symbol.is_some_and(|symbol| self.symbols.is_on_device(&symbol))
    }

    /// A dummy argument's descriptor may be a component of something that is present.
    fn send_own_descriptor(&mut self, request: Request, info: &MapInfo) {
        let is_declared = self.is_on_device(info.address);
        if types::is_string(&info.ty) || info.variable.holding == Holding::Array {
            return;
        }
        let mut size = self.bytes(types::size(&info.ty));
        // What the host has not allocated, the device may have.
        let is_global = self.as_symbol(info.address).is_some();
        let tested = if is_global { self.load(POINTER, info.address) } else { info.address };
        let exists = self.is_not_zero(tested);
        size = self.zero_unless(exists, size);
        self.send_descriptor(request, &info.name, [info.address, size, info.address], is_declared);
    }

    pub(super) fn send_descriptor(
        &mut self,
        request: Request,
        name: &str,
        [address, size, object]: [Value; 3],
        is_counted: bool,
    ) {
        let weak = if is_counted { 0 } else { flags::WITH_SIBLINGS };
        let flags =
            self.int(flags::DESCRIPTOR | flags::MEMBER | flags::IMPLICIT | flags::TO | weak);
        let (name, null) = (self.string(name), self.null());
        self.call(Entry::Item, &[request.handle, name, flags, address, size, object, null]);
    }

    /// Maps what a descriptor describes. With `is_only_passed`, that is only on the way to a member.
    fn map_data(
        &mut self,
        request: Request,
        info: &MapInfo,
        data: &MapInfo,
        is_only_passed: bool,
        needed: Needed,
    ) -> Translated {
        let is_scalar = descriptor::rank(&info.ty) == Some(0);
        let is_entering = !matches!(request.action, Some(Action::Update) | None);
        let own = match data.flags {
            _ if is_only_passed => {
                flags::IMPLICIT | if is_scalar && is_entering { flags::TO } else { 0 }
            }
            // Flang takes the data of a `declare target` variable to be present, as its descriptor is.
            flags::IMPLICIT if self.is_on_device(info.address) => flags::IMPLICIT | DIRECTIONS,
            own => own,
        };
        let (mapper, by_mapper) = match is_only_passed {
            true => (self.null(), 0),
            false
                if info.variable.is_polymorphic
                    && data.mapper.as_ref().is_none_or(|it| !self.is_declared_mapper(it)) =>
            {
                (self.mapper_by_dynamic_type(info, data, needed)?, 0)
            }
            false => self.mapper_for(data, &info.name, needed)?,
        };
        let is_temporary = info.variable.holding == Holding::Array || types::is_string(&info.ty);
        let own = own | by_mapper | if is_temporary { flags::UNATTACHED } else { 0 };
        let (flags, name) = (self.item_flags(request, own), self.string(&info.name));
        let is_attached = !is_temporary || request.action == Some(Action::Target);
        let pointer = if is_attached { info.address } else { self.null() };
        if types::is_string(&info.ty) {
            let (base, length) = (self.load(POINTER, info.address), self.word(info.address, 1));
            let (each, zero, null) = (self.bytes(types::size(&data.ty)), self.long(0), self.null());
            let size = self.binary("mul", length, each);
            let section = [base, base, pointer, size, zero, null, null];
            self.call(
                Routine::MapSection,
                &[&[request.handle, name, flags], &section[..]].concat(),
            );
            return Ok(());
        }
        let is_section = info.is_section() && !is_only_passed && !is_scalar;
        let (ranges, null) =
            (self.ranges(if is_section { &data.bounds } else { &[] }), self.null());
        let operands = [request.handle, name, flags, info.address, null, pointer, ranges, mapper];
        self.call(Routine::MapDescribed, &operands);
        Ok(())
    }

    /// Maps what a temporary describes, which lies in the structure at `object`.
    fn map_member_array(
        &mut self,
        request: Request,
        info: &MapInfo,
        data: &MapInfo,
        object: Value,
    ) -> Translated {
        let (mapper, by_mapper) = self.mapper_for(data, &info.name, Needed::ALL)?;
        let flags = self.item_flags(request, data.flags | flags::MEMBER | by_mapper);
        let ranges = self.ranges(if info.is_section() { &data.bounds } else { &[] });
        let (name, null) = (self.string(&info.name), self.null());
        let operands = [request.handle, name, flags, info.address, object, null, ranges, mapper];
        self.call(Routine::MapDescribed, &operands);
        Ok(())
    }

    /// The ranges of a section whose strides a descriptor gives.
    fn ranges(&mut self, bounds: &[Bounds]) -> Value {
        let zero = self.long(0);
        self.table(bounds.iter().flat_map(|it| [it.first, it.last, zero]).collect())
    }

    /// The bytes from an array's first element to a contiguous section's, and to its end.
    pub(super) fn window(&mut self, info: &MapInfo) -> Translated<[Value; 2]> {
        let (size, ranges) = match info.data() {
            None => {
                let (size, dimensions) = self.shape_of(info)?;
                (size, dimensions.into_iter().map(|[range, _]| range).collect::<Vec<_>>())
            }
            Some(data) => {
                let (array, _) = self.readable(&info.name, info.address, &info.ty);
                let range = |(at, it): (u64, &Bounds)| {
                    [it.first, it.last, self.word(array, descriptor::stride(at))]
                };
                let ranges = (0..).zip(&data.bounds).map(range).collect();
                (self.word(array, descriptor::ELEMENT_SIZE), ranges)
            }
        };
        let mut window = [self.long(0), size];
        for [first, last, stride] in ranges {
            for (end, index) in window.iter_mut().zip([first, last]) {
                let distance = self.binary("mul", index, stride);
                *end = self.binary("add", *end, distance);
            }
        }
        Ok(window)
    }

    /// An array of `long`s and addresses, or null if it would be empty.
    fn table(&mut self, values: Vec<Value>) -> Value {
        if values.is_empty() {
            return self.null();
        }
        let table = self.local(&types::array_of(values.len() as u64, LONG));
        for (offset, value) in (0..).step_by(8).zip(values) {
            let word =
                if &*self.type_of(value) == POINTER { value } else { self.resize(value, LONG) };
            let (slot, value) = (self.field(table, offset), word);
            self.store(value, slot);
        }
        table
    }

    /// Maps a variable or a component that has no descriptor.
    fn map_storage(
        &mut self,
        request: Request,
        info: &MapInfo,
        member: u32,
        object: Value,
        needed: Needed,
    ) -> Translated {
        let (mapper, by_mapper) = self.mapper_for(info, &info.name, needed)?;
        let (size, dimensions) = self.shape_of(info)?;
        let rank = dimensions.len() as u64;
        let mut words: Vec<_> = dimensions.iter().flat_map(|it| it[0]).collect();
        if rank > 0 {
            words.extend([info.address, size, self.bytes(rank << 32)]);
            words.extend(dimensions.iter().flat_map(|it| it[1]));
        }
        let (rank, ranges) = (self.bytes(rank), self.table(words));
        let flags = self.item_flags(request, info.flags | member | by_mapper);
        let (name, null) = (self.string(&info.name), self.null());
        let operands =
            [request.handle, name, flags, info.address, object, null, size, rank, ranges, mapper];
        self.call(Routine::MapSection, &operands);
        Ok(())
    }

    /// The size of an element, and for each dimension its range and its part of a descriptor.
    fn shape_of(&mut self, info: &MapInfo) -> Translated<(Value, Vec<[[Value; 3]; 2]>)> {
        let (variable, mut bounds) = (&info.variable, &info.bounds[..]);
        let (mut element, mut extents) = (info.ty.as_str(), Vec::new());
        while let Some((extent, inner)) =
            types::array(element).filter(|_| extents.len() < bounds.len())
        {
            (element, _) = (inner, extents.insert(0, Some(extent)));
        }
        let mut size = self.bytes(types::size(element));
        if variable.is_character && types::array(&info.ty).is_none() {
            let length = match bounds.split_last() {
                Some((length, rest)) if self.as_integer(length.last) == Some(UNKNOWN_LENGTH) => {
                    bounds = rest;
                    bounds.first().and_then(|it| it.byte_stride)
                }
                Some((length, rest)) if rest.len() == variable.extents.len() => {
                    bounds = rest;
                    let one = self.long(1);
                    let length = self.binary("add", length.last, one);
                    Some(self.binary("mul", size, length))
                }
                _ if !variable.has_dynamic_size => Some(size),
                _ => bounds.first().and_then(|it| it.byte_stride),
            };
            let Some(length) = length else {
                let name = &info.name;
                return self.unsupported(format!(
                    "Flang does not give the length of the strings in `{name}`; map it as `{name}(:)`"
                ));
            };
            size = length;
        }
        if extents.len() != bounds.len() {
            extents.clone_from(&variable.extents);
        }
        let (mut ranges, mut dense) = (Vec::new(), size);
        for (dimension, it) in bounds.iter().enumerate() {
            let extent = match extents.get(dimension) {
                Some(&Some(extent)) => self.bytes(extent),
                _ => self.resize(it.extent, LONG),
            };
            let stride = it.byte_stride.filter(|_| info.is_section()).unwrap_or(dense);
            // The last extent of an array of assumed size is not positive, so that is only looked up.
            let (zero, one) = (self.long(0), self.long(1));
            let whole = [zero, self.binary("sub", extent, one), stride];
            let range = if info.is_section() { [it.first, it.last, stride] } else { whole };
            ranges.push([range, [it.lower, extent, stride]]);
            dense = self.binary("mul", stride, extent);
        }
        Ok((size, ranges))
    }
}
