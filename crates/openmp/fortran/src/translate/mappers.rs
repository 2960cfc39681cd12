//! The functions that map the parts of one element: a `declare mapper`, or the allocatable components
//! of a type that has none. See [`warpline_abi::fortran`].

use warpline_abi::fortran::{BY_MAPPER, Routine};
use warpline_abi::offload::flags;

use super::builder::Is;
use super::map_info::MapInfo;
use super::mapping::{Needed, Request};
use super::usage::Components;
use super::{Translated, Translator};
use crate::mlir::types::{self, INT, POINTER, descriptor};
use crate::mlir::{self, Operation, Value};
use crate::variables::{Component, Holding};

const DEFAULT_SUFFIX: &str = "_omp_default_mapper";

/// Flang also makes mappers of its own, whose items have no names.
fn is_declared(mapper: &Operation) -> bool {
    let has_name = |it: &Operation| it.string("name").is_some_and(|name| !name.is_empty());
    mapper.is("omp.declare_mapper") && mlir::operations(&mapper.regions[0]).any(has_name)
}

impl Translator<'_> {
    fn default_mapper(&self, derived: &str) -> Option<&str> {
        let is_for_type = |&(symbol, mapper): &(&String, &Operation)| {
            symbol.ends_with(DEFAULT_SUFFIX)
                && mapper.property("type").and_then(types::name) == Some(derived)
                && is_declared(mapper)
        };
        self.templates.iter().filter(is_for_type).map(|(symbol, _)| symbol.as_str()).min()
    }

    pub(super) fn is_declared_mapper(&self, symbol: &str) -> bool {
        self.templates.get(symbol).is_some_and(is_declared)
    }

    pub(super) fn has_deep_parts(&self, derived: &str, needed: Needed) -> bool {
        let has_pointer = |ty: &str| needed.pointers.into_iter().flatten().any(|it| it.0 == ty);
        let is_special = |inner: &str| has_pointer(inner) || self.default_mapper(inner).is_some();
        has_pointer(derived) || self.variables.has_deep_parts(derived, &is_special)
    }

    /// A type and those that extend it, as far as this file knows, each with its description.
    pub(super) fn extensions(&mut self, derived: Option<&str>) -> Vec<(String, Value)> {
        let mut known = self.variables.extensions(derived);
        known.retain(|(_, symbol)| self.symbols.has_variable(symbol));
        known.into_iter().map(|(name, symbol)| (name, self.address_of(&symbol))).collect()
    }

    /// The function for the elements of a polymorphic variable.
    pub(super) fn mapper_by_dynamic_type(
        &mut self,
        info: &MapInfo,
        data: &MapInfo,
        needed: Needed,
    ) -> Translated<Value> {
        let declared = types::name(types::element(&data.ty));
        let (mut chosen, _) = self.mapper(declared, None, &info.name, needed)?;
        let (variable, _) = self.readable(&info.name, info.address, &info.ty);
        let slot = self
            .field(variable, 8 * descriptor::dynamic_type(descriptor::rank(&info.ty).unwrap_or(0)));
        let own = self.load(POINTER, slot);
        // What uses only components of the declared type needs no others.
        let is_within = |own: &Components| own.iter().all(|it| Some(it.0.as_str()) == declared);
        for (name, description) in
            self.extensions(declared.filter(|_| !needed.own.is_some_and(is_within)))
        {
            let (mapper, _) = self.mapper(Some(&name), None, &info.name, needed)?;
            let is_own = self.compare(own, Is::Equal, description);
            chosen = self.select(is_own, mapper, chosen);
        }
        Ok(chosen)
    }

    /// The function for an item's elements, or null, and the flag that goes with it.
    pub(super) fn mapper_for(
        &mut self,
        info: &MapInfo,
        name: &str,
        needed: Needed,
    ) -> Translated<(Value, u32)> {
        let declared = info.mapper.as_deref().filter(|it| self.is_declared_mapper(it));
        self.mapper(types::name(types::element(&info.ty)), declared, name, needed)
    }

    pub(super) fn mapper(
        &mut self,
        derived: Option<&str>,
        declared: Option<&str>,
        name: &str,
        needed: Needed,
    ) -> Translated<(Value, u32)> {
        Ok(match (declared, derived) {
            (Some(symbol), _) => (self.declared_mapper(symbol)?, BY_MAPPER),
            (None, Some(derived)) if self.has_deep_parts(derived, needed) => {
                (self.deep_mapper(derived, name, needed)?, 0)
            }
            _ => (self.null(), 0),
        })
    }

    /// While `write` runs, the function is also known by `own_key`, since a type may lead to itself.
    fn mapper_function(
        &mut self,
        own_key: &str,
        variant: String,
        write: impl FnOnce(&mut Self, Request, Value) -> Translated,
    ) -> Translated<Value> {
        let [open, key] = [String::new(), variant].map(|variant| (own_key.to_owned(), variant));
        if let Some(symbol) =
            [&open, &key].iter().find_map(|it| self.symbols.mappers.get(it)).cloned()
        {
            return Ok(self.address_of(&symbol));
        }
        let outlined = self.new_helper("mapper");
        self.symbols.mappers.insert(open.clone(), outlined.symbol.clone());
        let parameters = [POINTER, INT, POINTER, POINTER].map(|ty| self.names.value(ty));
        let [handle, flags, element, object] = parameters;
        let request = Request { handle, action: None, outer: Some([flags, object]) };
        let address =
            self.outline_alone(&outlined, &parameters, |this| write(this, request, element));
        self.symbols.mappers.remove(&open);
        self.symbols.mappers.insert(key, outlined.symbol);
        address
    }

    fn declared_mapper(&mut self, symbol: &str) -> Translated<Value> {
        let mut body = self.names.copy(&self.templates[symbol].regions[0]);
        self.correct_subscripts(&mut body)?;
        let end = Operation { name: "omp.terminator".into(), ..Operation::default() };
        let is_open = |it: &Operation| it.is("omp.declare_mapper.info");
        let open = body.iter_mut().find(|block| block.operations.last().is_some_and(is_open));
        open.into_iter().for_each(|block| block.operations.push(end.clone()));
        self.mapper_function(symbol, String::new(), |this, request, element| {
            this.function.role.request = Some(request);
            this.splice(body, &[element]).map(drop)
        })
    }

    pub(super) fn mapper_items(&mut self, operation: &Operation) -> Translated {
        let request = self.function.role.request.ok_or_else(|| self.unexpected("a mapper"))?;
        self.map_all(request, &operation.operands)
    }

    fn deep_mapper(&mut self, derived: &str, name: &str, needed: Needed) -> Translated<Value> {
        let needed = Needed {
            own: needed.own.filter(|own| own.iter().all(|it| it.0 == derived)),
            pointers: needed.pointers.filter(|it| !it.is_empty()),
        };
        self.mapper_function(
            &format!("{derived} {needed:?}"),
            format!("{name}%"),
            |this, request, element| {
                for (index, component) in this.variables.components(derived).iter().enumerate() {
                    let is_among = |all: &Components| all.contains(&(derived.to_owned(), index));
                    // Pointers may lead round in a circle, so each is followed once.
                    let mut others = needed.pointers.cloned().unwrap_or_default();
                    others.remove(&(derived.to_owned(), index));
                    let inner = match component.holding {
                        _ if !needed.own.is_none_or(is_among) => continue,
                        Some(Holding::Pointer) if !needed.pointers.is_some_and(is_among) => {
                            continue;
                        }
                        Some(Holding::Pointer) => Needed { own: None, pointers: Some(&others) },
                        _ => Needed { own: None, ..needed },
                    };
                    this.map_component(request, element, name, component, inner)?;
                }
                Ok(())
            },
        )
    }

    pub(super) fn map_component(
        &mut self,
        request: Request,
        element: Value,
        whole: &str,
        component: &Component,
        needed: Needed,
    ) -> Translated {
        let Component { offset, ty, holding, derived, .. } = component;
        let Some([flags, object]) = request.outer else {
            return Ok(());
        };
        let name = component.path_from(whole);
        let declared = derived.as_ref().and_then(|it| self.default_mapper(it)).map(str::to_owned);
        let (mapper, by_mapper) =
            self.mapper(derived.as_deref(), declared.as_deref(), &name, needed)?;
        let (address, size) = (self.field(element, *offset), types::size(ty));
        if holding.is_some() {
            let size = self.bytes(size);
            self.send_descriptor(request, &name, [address, size, object], false);
            let is_pointer = *holding == Some(Holding::Pointer);
            let by_mapper = self
                .int(by_mapper | if is_pointer { flags::IF_ON_HOST } else { flags::WITH_PARENT });
            let (flags, name, null) =
                (self.binary("or", flags, by_mapper), self.string(&name), self.null());
            self.call(
                Routine::MapDescribed,
                &[request.handle, name, flags, address, null, address, null, mapper],
            );
        } else if let Some(symbol) = self.as_symbol(mapper) {
            let each = types::size(types::element(ty)).max(1);
            let (range, each) = ([self.long(0), self.bytes(size / each)], self.bytes(each));
            self.repeat(range, |this, index| {
                let distance = this.binary("mul", index, each);
                let part = this.offset(address, distance);
                Ok(_ = this.call_symbol(&symbol, &[request.handle, flags, part, object], None, ""))
            })?;
        }
        Ok(())
    }
}
