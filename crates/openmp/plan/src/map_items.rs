//! The items of `map`, `to` and `from`: where each starts, and what is mapped with it.

use warpline_abi::offload::flags;
use warpline_c_facts::{Shape, Storage, Variable};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Argument, BaseKind, Clause, ClauseKind, Directive, DirectiveKind, IteratorRange, ListItem,
    MapModifiers, MapType, Step,
};

use crate::planner::Planner;
use crate::{Mappers, Planned, Subject, mapper_name};

pub const DIRECTIONS: u32 = flags::TO | flags::FROM;

#[derive(Clone, Debug)]
pub struct MapClause {
    /// Those of `warpline_abi::offload::flags`.
    pub flags: u32,
    pub iterators: Vec<IteratorRange>,
    pub items: Vec<MapItem>,
}

#[derive(Clone, Debug)]
pub struct MapItem {
    pub item: ListItem,
    /// The variable that it starts from, if that is known.
    pub root: Option<Subject>,

    pub origin: Origin,
    /// The flags of each pointer on the way to it, if those are mapped too.
    pub pointers: Option<u32>,
    pub mappers: Mappers,
    /// It is a mapper's own object, to which that does not apply again.
    pub is_mappers_object: bool,
    /// As far as it lies in a root that is const, it needs no copying back.
    pub may_stay: bool,
    /// It may have a virtual table.
    pub may_be_class: bool,
    /// What the lambdas in it capture is mapped with it.
    pub has_captures: bool,
    /// It is copied element by element, so it may have gaps.
    pub is_scattered: bool,
    /// Whether it may be a section of a pointer with no length, which stands for storage that is present.
    pub may_lack_length: bool,
}

/// What holds the start of an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Nothing: it starts from a pointer's value.
    Value,
    Object,
    This,
    /// `*this` or, in the instances where the member is static, itself.
    ThisOrObject,
    /// What a member of `*this` refers to.
    Referent,
}

fn direction_flags(map_type: MapType) -> u32 {
    match map_type {
        MapType::To => flags::TO,
        MapType::From => flags::FROM,
        MapType::ToFrom => DIRECTIONS,
        MapType::Delete => flags::DELETE,
        MapType::Alloc | MapType::Release => 0,
    }
}

impl Planner<'_, '_> {
    /// Makes an item such as `object.member[:n]` start from that member, if it is a static one.
    pub fn with_static_members(&self, directive: &Directive) -> Planned<Directive> {
        let mut directive = directive.clone();
        for item in directive.clauses.iter_mut().filter_map(|it| it.kind.items_mut()).flatten() {
            let mut members = (item.root_steps() + 1..=item.path.len())
                .filter(|&steps| matches!(item.path[steps - 1], Step::Member(_) | Step::Arrow(_)));
            let is_indirect = |steps| {
                let mut here = self
                    .facts
                    .indirect_uses
                    .iter()
                    .filter(|it| it.tokens.start == self.site.tokens.start);
                here.any(|it| it.spelling == item.prefix(steps))
            };
            let is_variable =
                |steps| self.facts.lookup(&self.site.tokens, &item.prefix(steps)).is_some();
            match members.rfind(|&steps| is_variable(steps) || is_indirect(steps)) {
                Some(steps) if is_variable(steps) => {
                    (item.base.text, item.base_kind) =
                        (item.prefix(steps), BaseKind::QualifiedName);
                    item.path.drain(..steps);
                }
                Some(steps) => {
                    let message =
                        format!("`{}` is a static member of an expression", item.prefix(steps));
                    let error = Diagnostic::unsupported(message).at(item.span);
                    return Err(error.help("name it through its class, as in `Class::member`"));
                }
                None => {}
            }
        }
        Ok(directive)
    }

    /// The mapping clauses of a directive of some kind.
    pub fn map_clauses(&self, clauses: &[Clause], kind: DirectiveKind) -> Planned<Vec<MapClause>> {
        let (none, mut maps) = (MapModifiers::default(), Vec::new());
        for clause in clauses {
            let (direction, modifiers) = match &clause.kind {
                ClauseKind::Map { map_type, modifiers, .. } => {
                    (direction_flags(*map_type), modifiers)
                }
                ClauseKind::To { modifiers, .. } => (flags::TO, modifiers),
                ClauseKind::From { modifiers, .. } => (flags::FROM, modifiers),
                ClauseKind::InReduction { .. } => (DIRECTIONS, &none),
                _ => continue,
            };
            let given = [
                (modifiers.always, flags::ALWAYS),
                (modifiers.close, flags::CLOSE),
                (modifiers.present, flags::PRESENT),
                (modifiers.self_map, flags::SELF),
            ];
            // A bit-field that a combined construct writes back is mapped with all of `*this`.
            let has_address = |item: &&ListItem| {
                !self.root_id(item).is_some_and(|id| self.facts.variable(id).is_bit_field)
            };
            let items = clause
                .kind
                .items()
                .iter()
                .filter(has_address)
                .map(|item| self.map_item(item, modifiers, kind));
            maps.push(MapClause {
                flags: given.iter().filter(|it| it.0).fold(direction, |all, (_, flag)| all | flag),
                iterators: modifiers.iterators.clone(),
                items: items.collect::<Planned<_>>()?,
            });
        }
        Ok(maps)
    }

    fn map_item(
        &self,
        item: &ListItem,
        modifiers: &MapModifiers,
        kind: DirectiveKind,
    ) -> Planned<MapItem> {
        use DirectiveKind::{Target, TargetData, TargetExitData, TargetUpdate};
        let root = self.resolve(item).ok().filter(|root| root.id.is_some());
        let class = self.facts.named_class(&mapper_name(self.site));
        let unknown = Variable { class, ..Variable::default() };
        let variable = root.as_ref().map_or(&unknown, |root| &root.variable);
        let may_be_class =
            matches!(variable.shapes.last(), Some(Shape::Class | Shape::Dependent) | None);
        let has_rows =
            item.path.iter().rev().skip(1).any(|step| matches!(step, Step::Section { .. }));
        Ok(MapItem {
            origin: self.origin(item, root.as_ref()),
            pointers: match kind {
                Target => Some(flags::TO | flags::IMPLICIT),
                TargetExitData | TargetUpdate => None,
                _ => Some(flags::TO | flags::WITH_SIBLINGS),
            },
            mappers: self.mappers(modifiers.mapper.as_ref(), variable, item.steps())?,
            is_mappers_object: matches!(&self.site.directive.argument, Argument::Mapper { variable, .. } if variable.text == item.text),
            may_stay: root.is_some() && !variable.is_reference && kind != TargetUpdate,
            may_be_class,
            has_captures: self.source.is_cxx()
                && kind == Target
                && root.is_some()
                && may_be_class
                && item.is_part(),
            is_scattered: kind == TargetUpdate
                && (has_rows || item.path.iter().any(Step::is_strided)),
            may_lack_length: matches!(kind, Target | TargetData) && !modifiers.always,
            item: item.clone(),
            root,
        })
    }

    fn origin(&self, item: &ListItem, root: Option<&Subject>) -> Origin {
        let Some(Subject { id: Some(id), variable, .. }) = root else {
            return match (self.resolve(item), item.path.first()) {
                (Ok(root), _) if root.variable.storage == Storage::Member => Origin::ThisOrObject,
                _ if item.root_steps() > 0 => Origin::ThisOrObject,
                (Ok(_), _) => Origin::Object,
                _ if self.site.directive.kind() == DirectiveKind::DeclareMapper
                    && item.base_kind == BaseKind::Name =>
                {
                    Origin::Object
                }
                (_, None | Some(Step::Member(_))) if item.base_kind != BaseKind::This => {
                    Origin::Object
                }
                _ => Origin::Value,
            };
        };
        let is_virtual = self.facts.uses_of(*id, &self.site.tokens).any(|it| it.is_of_virtual_base);
        match variable.storage == Storage::Member && !self.is_privatised(*id) && !is_virtual {
            true if variable.is_reference => Origin::Referent,
            true => Origin::This,
            false => Origin::Object,
        }
    }
}
