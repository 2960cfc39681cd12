//! The functions that map the parts of one element: a `declare mapper`, or the allocatable components
//! of a type that has none. See [`warpline_abi::fortran`].

use warpline_abi::fortran::{BY_MAPPER, Routine};

use super::mapping::{MapInfo, Needed, Request};
use super::{Translated, Translator};
use crate::mlir::types::{self, INT, POINTER};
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

    pub(super) fn has_deep_parts(&self, derived: &str) -> bool {
        self.variables.has_deep_parts(derived, &|inner| self.default_mapper(inner).is_some())
    }

    /// The function for an item's elements, or null, and the flag that goes with it.
    pub(super) fn mapper_for(
        &mut self,
        info: &MapInfo,
        name: &str,
        needed: Needed,
    ) -> Translated<(Value, u32)> {
        let declared =
            info.mapper.as_deref().filter(|it| self.templates.get(*it).is_some_and(is_declared));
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
            (None, Some(derived)) if self.has_deep_parts(derived) => {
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
        // An element that is reached again must have all its components.
        let key =
            if needed.is_some() { format!("{derived} {needed:?}") } else { derived.to_owned() };
        self.mapper_function(&key, format!("{name}%"), |this, request, element| {
            for (index, component) in this.variables.components(derived).iter().enumerate() {
                if needed.is_none_or(|needed| needed.contains(&index)) {
                    this.map_component(request, element, name, component)?;
                }
            }
            Ok(())
        })
    }

    fn map_component(
        &mut self,
        request: Request,
        element: Value,
        whole: &str,
        component: &Component,
    ) -> Translated {
        let Component { name, offset, ty, holding, derived } = component;
        let Some([flags, object]) = request.outer.filter(|_| *holding != Some(Holding::Pointer))
        else {
            return Ok(());
        };
        let name = if name.is_empty() { whole.to_owned() } else { format!("{whole}%{name}") };
        let declared = derived.as_ref().and_then(|it| self.default_mapper(it)).map(str::to_owned);
        let (mapper, by_mapper) =
            self.mapper(derived.as_deref(), declared.as_deref(), &name, None)?;
        let (address, size) = (self.field(element, *offset), types::size(ty));
        if holding.is_some() {
            let size = self.bytes(size);
            self.send_descriptor(request, &name, [address, size, object], false);
            let by_mapper = self.int(by_mapper);
            let (flags, name, whole) =
                (self.binary("or", flags, by_mapper), self.string(&name), self.null());
            self.call(
                Routine::MapDescribed,
                &[request.handle, name, flags, address, address, whole, mapper],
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
