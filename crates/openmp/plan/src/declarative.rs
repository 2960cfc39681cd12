//! The declarative directives that list variables or functions, each in its place.

use warpline_abi::markers::Declaration;
use warpline_c_facts::{Storage, VariableId};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::{Argument, ClauseKind, Directive, DirectiveKind, Expr, ListItem};

use crate::declared::{is_indirect, listed};
use crate::planner::Planner;
use crate::{Allocation, Form, Planned, Subject};

/// What lowering must be told of one name.
#[derive(Debug)]
pub struct Listed {
    pub kind: Declaration,
    pub name: Expr,
    /// Absent for a function.
    pub id: Option<VariableId>,
}

impl Planner<'_, '_> {
    pub fn declaration(&self, directive: &Directive) -> Planned<Form> {
        let mut all = Vec::new();
        match (directive.kind(), &directive.argument) {
            (DirectiveKind::Allocate, Argument::List(items)) => {
                return self.allocate(directive, items);
            }
            (DirectiveKind::DeclareVariant, _) => self.check_variant(directive)?,
            _ => {}
        }
        for (kind, item) in listed(directive) {
            let (id, name) = (self.root_id(item), item.base.clone());
            let refuse =
                |fault: &str| Err(Diagnostic::error(format!("`{name}` {fault}")).at(item.span));
            match id.map(|id| (id, self.facts.variable(id))) {
                Some((_, variable)) if variable.storage != Storage::Static => {
                    return refuse("must be a global or a static variable");
                }
                Some((_, variable)) if variable.is_thread_local => {}
                Some((id, _))
                    if self.declared.is_thread_private(id)
                        != (kind == Declaration::ThreadPrivate) =>
                {
                    return refuse("cannot be both threadprivate and on a device");
                }
                Some(_) => all.push(Listed { kind, name, id }),
                None if is_indirect(&directive.clauses) => {
                    all.push(Listed { kind: Declaration::Indirect, name, id })
                }
                // Any function with a body can run on the device.
                None if matches!(kind, Declaration::Resident | Declaration::HostOnly) => {}
                None => return refuse("is not a variable"),
            }
        }
        Ok(Form::Declaration(all))
    }

    fn allocate(&self, Directive { clauses, .. }: &Directive, items: &[ListItem]) -> Planned<Form> {
        let allocation = Allocation {
            allocator: clause!(clauses, ClauseKind::Allocator { allocator } => allocator.clone()),
            alignment: clause!(clauses, ClauseKind::Align { alignment } => alignment.clone()),
        };
        let check = |item: &ListItem| {
            let subject = self.resolve(item)?;
            let is_local = subject.variable.storage == Storage::Automatic;
            match allocation.allocator.as_ref().filter(|_| allocation.may_be_users()) {
                _ if is_local && subject.variable.is_reference => {
                    let message =
                        format!("`{}` is a reference, which has no memory of its own", item.text);
                    Err(Diagnostic::error(message).at(item.span))
                }
                Some(allocator) if !is_local => {
                    let message = "a global or static variable needs a predefined allocator";
                    Err(Diagnostic::error(message).at(allocator.span))
                }
                Some(allocator) if allocation.is_reserved(&subject.variable, self.source) => {
                    self.check_allocator_is_ready(&subject, allocator).map(|()| subject)
                }
                _ => Ok(subject),
            }
        };
        Ok(Form::Allocate {
            variables: items.iter().map(check).collect::<Planned<_>>()?,
            allocation,
        })
    }

    /// An object's allocator is evaluated ahead of its declaration, so it must be ready there.
    fn check_allocator_is_ready(&self, subject: &Subject, allocator: &Expr) -> Planned {
        let (start, here) = (subject.variable.declaration.start, self.site.tokens.start);
        let words = words_of(&allocator.text);
        let sets = |&token: &usize| {
            let is_written = self.facts.reference_at(token).is_some_and(|used| used.may_write());
            let is_declared =
                || self.facts.variables.iter().any(|variable| variable.declared_at == token);
            words.contains(&self.source.word(token)) && (is_written || is_declared())
        };
        (start..here).find(sets).map_or(Ok(()), |token| {
            let message =
                format!("this allocator must be set before `{}` is declared", subject.spelling);
            let error = Diagnostic::error(message).at(allocator.span);
            Err(error.label(self.source.span(token..token + 1), "it is set here"))
        })
    }
}
