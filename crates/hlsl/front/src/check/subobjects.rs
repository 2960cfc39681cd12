//! Globals such as `TriangleHitGroup group = {"any", "closest"};`, which describe a state object.

use warpline_shader_ir::{Subobject, SubobjectKind};

use super::Checker;
use crate::ast::{self, BaseType, ExpressionKind};
use crate::report::{Result, fail};
use crate::symbols::{Entity, ScopeKind};

/// A kind, and how many strings and how many numbers it takes.
type Form = (SubobjectKind, usize, usize);

impl<'a> Checker<'a, '_> {
    /// That of the subobjects which a declaration with this type makes here, if it makes any.
    pub(super) fn subobject_form(&self, written: &ast::TypeName<'a>) -> Option<Form> {
        let BaseType::Named(path) = written.base else { return None };
        let name = path.last.name.text;
        SubobjectKind::from_name(name).filter(|_| {
            self.scope_kind() == ScopeKind::Namespace
                && !path.is_qualified()
                && matches!(self.visible(name), Some(Entity::Predeclared(_)))
        })
    }

    pub(super) fn subobject(
        &mut self,
        (kind, texts, numbers): Form,
        declarator: &'a ast::Declarator<'a>,
    ) -> Result<()> {
        let ast::Name { text: name, span, .. } = declarator.name.last.name;
        let members = match declarator.initializer.map(|it| &it.kind) {
            Some(ExpressionKind::List(members))
                if members.len() == texts + numbers && declarator.dimensions.is_empty() =>
            {
                *members
            }
            _ => {
                return fail(span, format!("`{name}` needs a list of {} members", texts + numbers));
            }
        };
        if self.program.subobjects.iter().any(|earlier| earlier.name == name) {
            return fail(span, format!("there is already a subobject named `{name}`"));
        }
        let mut subobject =
            Subobject { name: name.to_owned(), kind, texts: Vec::new(), numbers: Vec::new(), span };
        for member in &members[..texts] {
            let ExpressionKind::String(text) = member.kind else {
                return fail(member.span, "expected a string literal");
            };
            subobject.texts.push(text.to_owned());
        }
        for member in &members[texts..] {
            let value = self.expression(member)?;
            let Ok(number) = self.integer_value(value)?.try_into() else {
                return fail(member.span, "expected a value of the type `uint`");
            };
            subobject.numbers.push(number);
        }
        if self.options.spirv {
            self.report.warn(
                "ignored-attributes",
                span,
                "only Direct3D has subobjects, so this is ignored",
            );
        }
        self.program.subobjects.push(subobject);
        Ok(())
    }
}
