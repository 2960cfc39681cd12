//! The components that a region uses, of a structure whose other components its clauses name.
//!
//! To OpenMP they are not on the device. Much code has `map(grid%u)` and reads `grid%dx`, so they are mapped as if no
//! clause named the structure. An earlier directive's mapping cannot grow, so the runtime checks that it has them.

use warpline_abi::offload::{Entry, flags};

use super::arguments::Kernel;
use super::map_info::MapInfo;
use super::mapping::{Needed, Request};
use super::usage::{Components, Usage};
use super::{Translated, Translator};
use crate::mlir::Value;
use crate::mlir::types::{self, POINTER, descriptor};
use crate::source::parts;
use crate::variables::{Component, Holding};

const MOST_UNASKED_BYTES: u64 = 1 << 10;

/// A structure, or a component of one that is a structure too.
#[derive(Clone, Copy)]
struct Holder<'a> {
    name: &'a str,
    derived: &'a str,
    address: Value,
    /// `None` if the region passes it on whole.
    used: Option<&'a Components>,
}

impl Translator<'_> {
    pub(super) fn map_siblings(
        &mut self,
        kernel: &Kernel,
        info: &MapInfo,
        usage: &Usage,
    ) -> Translated {
        let is_scalar = info.is_scalar() || descriptor::rank(&info.ty) == Some(0);
        let derived = types::name(&info.data().unwrap_or(info).ty).filter(|_| is_scalar);
        let Some(derived) = derived.filter(|_| usage.touches_data) else { return Ok(()) };
        let has_siblings = info.is_partial || self.lists_only_members(kernel.request, info);
        // The checker sees which of them are really used.
        let is_reported = self.shapes.is_none() && (has_siblings || info.is_implicit());
        // The components of an extension may not exist.
        let used: Vec<_> =
            usage.paths.iter().filter(|it| is_reported && it[0].0 == derived).collect();
        if !has_siblings && used.is_empty() {
            return Ok(());
        }
        let mut object = info.address;
        if info.is_indirect() {
            let (variable, _) = self.readable(&info.name, info.address, &info.ty);
            object = self.load(POINTER, variable);
        }
        let holder =
            Holder { name: &info.name, derived, address: object, used: usage.components.as_ref() };
        let exists = self.is_not_zero(object);
        self.when(exists, |this| {
            used.iter().for_each(|path| this.report_used(kernel.request, &info.name, path, object));
            match has_siblings {
                true => this.map_unnamed(kernel, holder, object, &info.member_names()),
                false => Ok(()),
            }
        })
    }

    /// `path` has the components that lead to the one that is named.
    fn report_used(
        &mut self,
        request: Request,
        whole: &str,
        path: &[(String, usize)],
        object: Value,
    ) {
        let (mut name, mut offset, mut last) = (whole.to_owned(), 0, None::<Component>);
        for (derived, index) in path {
            if last.as_ref().is_some_and(|it| it.structure().is_none()) {
                break;
            }
            let Some(component) = self.variables.components(derived).into_iter().nth(*index) else {
                return;
            };
            (name, offset) = (component.path_from(&name), offset + component.offset);
            last = Some(component);
        }
        let Some(Component { ty, holding, .. }) = last.filter(|it| types::size(&it.ty) > 0) else {
            return;
        };
        let flags = self.int(flags::USED | if holding.is_some() { flags::DESCRIPTOR } else { 0 });
        let (name, address) = (self.string(&name), self.field(object, offset));
        let (size, null) = (self.bytes(types::size(&ty)), self.null());
        self.call(Entry::Item, &[request.handle, name, flags, address, size, object, null]);
    }

    fn map_unnamed(
        &mut self,
        kernel: &Kernel,
        holder: Holder,
        object: Value,
        named: &[String],
    ) -> Translated {
        let paths: Vec<_> = named.iter().map(|it| parts(it, '%')).collect();
        for (index, component) in self.variables.components(holder.derived).iter().enumerate() {
            let is_parent = component.name.is_empty();
            let name = component.path_from(holder.name);
            let own = parts(&name, '%');
            let is_within = |path: &&Vec<&str>| {
                path.len() >= own.len()
                    && own.iter().zip(*path).all(|(own, it)| it.split('(').next() == Some(own))
            };
            let within: Vec<_> = paths.iter().filter(is_within).collect();
            let is_used = holder.used.map(|all| all.contains(&(holder.derived.to_owned(), index)));
            let address = self.field(holder.address, component.offset);
            if !within.is_empty() {
                let is_partial = is_parent || within.iter().all(|path| path.len() > own.len());
                if let Some(derived) = component.structure().filter(|_| is_partial) {
                    let inner = Holder {
                        name: &name,
                        derived,
                        address,
                        used: holder.used.and(Some(&kernel.components)),
                    };
                    self.map_unnamed(kernel, inner, object, named)?;
                }
                continue;
            }
            // What is only passed on may be meant to stay on the host, so it gets no more than its small parts.
            let size = types::size(&component.ty);
            let directions = match is_used {
                Some(true) => flags::TO | flags::FROM,
                None if component.holding.is_none() && size <= MOST_UNASKED_BYTES => flags::TO,
                _ => continue,
            };
            let own = flags::IMPLICIT | directions;
            if component.holding.is_none() {
                let weak = self.int(own | flags::MEMBER | flags::WITH_SIBLINGS);
                let (name, size, null) = (self.string(&name), self.bytes(size), self.null());
                self.call(
                    Entry::Item,
                    &[kernel.request.handle, name, weak, address, size, object, null],
                );
            }
            if is_used.is_some() {
                let request = Request {
                    action: None,
                    outer: Some([self.int(own), object]),
                    ..kernel.request
                };
                let is_pointer = component.holding == Some(Holding::Pointer);
                let needed =
                    Needed { own: None, pointers: Some(&kernel.pointers).filter(|_| !is_pointer) };
                self.map_component(request, holder.address, holder.name, component, needed)?;
            }
        }
        Ok(())
    }
}
