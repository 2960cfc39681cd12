//! Declarations of variables: local, static and `groupshared` ones here, the rest passed on.

use warpline_shader_ir::Hint;

use super::attributes::Placement;
use super::{Body, Checker};
use crate::ast::{self, BaseType, Modifiers, Name};
use crate::report::{Failure, Result, fail};
use crate::symbols::{Declared, Entity, QualifiedType, ScopeKind};
use crate::typed::{Access, Expression, Kind, Statement, Storage, Variable, VariableId};
use crate::types::{Primitive, Type};

impl<'a> Checker<'a, '_> {
    /// Resolves the type of each declarator and hands it to `declare`.
    pub(super) fn variables(
        &mut self,
        variables: &'a ast::Variables<'a>,
        declare: fn(&mut Self, Declared<'a>) -> Result<()>,
    ) -> Result<()> {
        let uses = self.dependent_uses.get();
        let base = match variables.ty.base {
            BaseType::Auto => {
                Ok(QualifiedType { ty: Type::Void, modifiers: variables.ty.modifiers })
            }
            _ => self.type_name(&variables.ty),
        };
        let base = self.recover(base);
        for declarator in variables.declarators {
            let result = base
                .ok_or(Failure::ALREADY_REPORTED)
                .and_then(|base| {
                    self.declared(variables.attributes, &variables.ty, base, declarator)
                })
                .and_then(|declared| {
                    let has_dependent_type = self.is_dependent_since(uses);
                    declare(self, declared)?;
                    let may_be_constant = declared.ty.has(Modifiers::CONST);
                    if !(has_dependent_type || may_be_constant && self.is_dependent_since(uses)) {
                        self.declare_independent(declared.name.text);
                    }
                    Ok(())
                });
            let result = self.poison_on_failure(&declarator.name, result);
            self.recover(result);
        }
        Ok(())
    }

    pub(super) fn declared(
        &mut self,
        attributes: &'a [ast::Attribute<'a>],
        written: &ast::TypeName<'a>,
        mut base: QualifiedType<'a>,
        declarator: &'a ast::Declarator<'a>,
    ) -> Result<Declared<'a>> {
        let mut deduced_from = None;
        if let BaseType::Auto = written.base {
            let Some(initializer) = declarator.initializer else {
                return fail(written.span, "`auto` is for variables with an initialiser");
            };
            let value = self.expression(initializer)?;
            let value = self.settle(value);
            (base.ty, deduced_from) = (value.ty, Some(self.keep(value)));
        }
        Ok(Declared {
            name: declarator.name.last.name,
            ty: QualifiedType { ty: self.with_dimensions(base.ty, declarator.dimensions)?, ..base },
            row_major: self.is_row_major(written, base),
            attributes,
            annotations: declarator.annotations,
            declarator,
            deduced_from,
        })
    }

    /// An alias keeps the orientation that `#pragma pack_matrix` gives it.
    pub(super) fn alias(&mut self, mut declared: Declared<'a>) -> Result<()> {
        let is_vulkan = |attribute: &&ast::Attribute| attribute.namespace == Some("vk");
        for attribute in declared.attributes.iter().filter(is_vulkan) {
            self.check_attributes(std::slice::from_ref(attribute), Placement::Alias)?;
        }
        self.require_for_alias(&declared)?;
        if declared.row_major && !self.options.row_major {
            declared.ty.modifiers |= Modifiers::ROW_MAJOR;
        }
        self.declare(declared.name, Entity::Type(declared.ty))
    }

    pub(super) fn variable(&mut self, declared: Declared<'a>) -> Result<()> {
        let is_static = declared.ty.has(Modifiers::STATIC);
        if let Some(id) = self.open_struct().filter(|_| !is_static) {
            return self.field(id, declared);
        }
        let is_local = self.scope_kind() == ScopeKind::Local;
        let is_own = is_local || is_static || declared.ty.has(Modifiers::GROUPSHARED);
        let placement = if is_own { Placement::Variable } else { Placement::Uniform };
        self.check_attributes(declared.attributes, placement)?;
        if let Some(width) = declared.annotations.bit_width {
            return fail(width.span, "only a struct's member can be a bit-field");
        }
        if let Some(scope) = self.qualifying_scope(&declared.declarator.name)? {
            let define = |checker: &mut Self| checker.define_static_member(declared);
            return self.within(scope, |checker| checker.outside_functions(define));
        }
        if is_own && self.options.spirv && !declared.attributes.is_empty() {
            if self.inline_built_in(&declared)? {
                return Ok(());
            }
            self.warn_of_decorations(declared.attributes);
            self.require(declared.attributes, is_local, declared.name.span)?;
        }
        if declared.ty.has(Modifiers::GROUPSHARED) {
            self.group_shared(declared, is_local)
        } else if is_static && is_local {
            self.static_variable(declared, true)
        } else if is_static {
            self.outside_functions(|checker| checker.static_variable(declared, false))
        } else if is_local {
            if let Some(initialize) = self.stored_variable(declared, Storage::Local)? {
                self.body.statements.push(Statement::Evaluate(initialize));
            }
            Ok(())
        } else {
            self.uniform(declared)
        }
    }

    /// A new variable, as a place.
    pub(super) fn new_variable(
        &mut self,
        name: Name<'a>,
        ty: QualifiedType<'a>,
        storage: Storage,
    ) -> Expression<'a> {
        let precise = ty.has(Modifiers::PRECISE);
        let (Name { text: name, span, .. }, ty) = (name, ty.ty);
        self.program.variables.push(Variable {
            name,
            ty,
            storage,
            precise,
            is_written: false,
            span,
        });
        let kind = Kind::Variable(VariableId(self.program.variables.len() - 1));
        Expression { kind, ty, access: Access::Writable, span }
    }

    pub(super) fn declare_variable(
        &mut self,
        declared: &Declared<'a>,
        place: Expression<'a>,
    ) -> Result<()> {
        let access =
            if declared.ty.has(Modifiers::CONST) { Access::ReadOnly } else { Access::Writable };
        self.declare_value(declared.name, Expression { access, ..place })
    }

    /// The converted initialiser, whose type gives an array without a length its length.
    pub(super) fn initial_value(
        &mut self,
        declared: &mut Declared<'a>,
    ) -> Result<Option<Expression<'a>>> {
        let value = match (declared.deduced_from, declared.declarator.initializer) {
            (Some(value), _) => Some(self.convert(*value, declared.ty.ty)?),
            (None, Some(initializer)) => Some(self.initializer(initializer, declared.ty.ty)?),
            (None, None) if self.measure(declared.ty.ty).holds_query => {
                Some(self.new_queries(declared.ty.ty, declared.name.span)?)
            }
            (None, None) => None,
        };
        declared.ty.ty = value.map_or(declared.ty.ty, |value| value.ty);
        self.require_storable(declared.ty.ty, declared.name.span)?;
        Ok(value)
    }

    /// Declares a variable, or a constant if it can, and gives the assignment that initialises it.
    fn stored_variable(
        &mut self,
        mut declared: Declared<'a>,
        storage: Storage,
    ) -> Result<Option<Expression<'a>>> {
        let outer = self.initialized.replace((declared.name.text, self.scope));
        let value = self.initial_value(&mut declared);
        self.initialized = outer;
        let value = value?;
        if let Some(value) = &value {
            self.describe_heap_entry(value, &declared)?;
        }
        if declared.ty.has(Modifiers::CONST) {
            match value {
                Some(value) if value.constants().is_some() => {
                    return self.declare_value(declared.name, value).map(|()| None);
                }
                None if storage == Storage::Local => {
                    self.report.warn(
                        "uninitialized",
                        declared.name.span,
                        "this constant has no initialiser",
                    );
                }
                _ => {}
            }
        }
        let name = match storage {
            Storage::Local => declared.name,
            _ => Name { text: self.qualified(declared.name.text), ..declared.name },
        };
        let place = self.new_variable(name, declared.ty, storage);
        self.declare_variable(&declared, place)?;
        Ok(value.map(|value| self.assign(place, value)))
    }

    /// A local one is initialised when control first reaches it, and others before the entry point.
    fn static_variable(&mut self, declared: Declared<'a>, is_local: bool) -> Result<()> {
        let Some(initialize) = self.stored_variable(declared, Storage::Static)? else {
            return Ok(());
        };
        let is_constant =
            matches!(initialize.kind, Kind::Assign { value, .. } if value.constants().is_some());
        if is_constant || !is_local {
            self.start_up.push(Statement::Evaluate(initialize));
            return Ok(());
        }
        let span = declared.name.span;
        let name =
            Name::made_up(self.keep_text(&format!("{}.initialized", declared.name.text)), span);
        let done = self.new_variable(name, Type::BOOL.into(), Storage::Static);
        let finish = self.assign(done, self.integer(1, Primitive::Bool, span));
        let first_time = self.keep_all(&[initialize, finish].map(Statement::Evaluate));
        self.body.statements.push(Statement::If(done, &[], first_time, Hint::None));
        Ok(())
    }

    /// `int S::count = 1;`, in the scope of `S`.
    pub(super) fn define_static_member(&mut self, mut declared: Declared<'a>) -> Result<()> {
        let Name { text, span, .. } = declared.name;
        let Some(Entity::Value(&place)) = self.declared_here(text) else {
            return fail(span, format!("`{text}` is not a static member"));
        };
        let value = self.initial_value(&mut declared)?;
        if declared.ty.ty != place.ty {
            return fail(span, format!("`{text}` was declared as `{}`", self.describe(place.ty)));
        }
        let Some(value) = value else { return Ok(()) };
        if place.root_variable().is_none() {
            return fail(span, format!("`{text}` already has a value"));
        }
        let initialize = self.assign(place, value);
        self.start_up.push(Statement::Evaluate(initialize));
        if place.access == Access::ReadOnly && value.constants().is_some() {
            self.redeclare(declared.name, Entity::Value(self.keep(value)));
        }
        Ok(())
    }

    fn group_shared(&mut self, declared: Declared<'a>, is_local: bool) -> Result<()> {
        let Name { text, span, .. } = declared.name;
        self.require_storable(declared.ty.ty, span)?;
        if is_local {
            return fail(span, "a `groupshared` variable must be declared outside functions");
        }
        if self.measure(declared.ty.ty).holds_resource {
            return fail(span, "a `groupshared` variable cannot hold a resource");
        }
        if let Some(initializer) = declared.declarator.initializer {
            self.report.warn(
                "ignored-initializer",
                initializer.span,
                "the initialiser of a `groupshared` variable is ignored",
            );
        }
        let name = Name::made_up(self.qualified(text), span);
        let place = self.new_variable(name, declared.ty, Storage::GroupShared);
        self.declare_variable(&declared, place)
    }

    /// Checks something that runs before the entry point, whatever function is being checked.
    pub(super) fn outside_functions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let interrupted = std::mem::replace(&mut self.body, Body::new(Type::Void, &self.program));
        let result = work(self);
        let finished = std::mem::replace(&mut self.body, interrupted);
        self.start_up_calls.extend(finished.calls);
        result
    }
}
