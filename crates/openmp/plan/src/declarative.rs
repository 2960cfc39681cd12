//! The declarative directives that list variables or functions, each in its place.

use warpline_abi::markers::Declaration;
use warpline_c_facts::{Shape, Storage, VariableId};
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::{Argument, Directive, DirectiveKind, Expr, ListItem};

use crate::declared::{is_indirect, listed};
use crate::planner::Planner;
use crate::{Allocation, Form, Planned, Subject};

/// What lowering must be told of one name.
#[derive(Debug)]
pub struct Listed {
    pub kind: Declaration,
    pub name: Expr,
}

/// A local of an `allocate` directive.
#[derive(Debug)]
pub struct Allocated {
    pub subject: Subject,
    pub allocation: Allocation,
    /// The first token of the directive.
    directive: usize,
    /// The uses that return it, for which Clang could build it in the caller's memory.
    pub returns: Vec<usize>,
}

impl Planner<'_, '_> {
    pub fn declaration(&mut self, directive: &Directive) -> Planned<Form> {
        let mut all = Vec::new();
        match (directive.kind(), &directive.argument) {
            (DirectiveKind::Allocate, Argument::List(items)) => {
                return self.allocate(directive, items);
            }
            (DirectiveKind::DeclareVariant, _) => self.check_variant(directive)?,
            (DirectiveKind::DeclareSimd, _) => self.check_declare_simd(directive)?,
            _ => {}
        }
        for (kind, item) in listed(directive) {
            let (id, name) = (self.root_id(item), item.base.clone());
            let refuse = |fault: &str| Err(error_at!(item.span, "`{name}` {fault}"));
            let is_static = |id: &VariableId| self.facts.variable(*id).storage == Storage::Static;
            if let (Some(id), DirectiveKind::Threadprivate | DirectiveKind::Groupprivate) =
                (id.filter(is_static), directive.kind())
            {
                self.check_stored(directive.kind(), item, id)?;
            }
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
                Some((id, _))
                    if kind == Declaration::Resident && self.declared.is_linked(id)
                        || kind == Declaration::Link && !self.declared.is_linked(id) =>
                {
                    return refuse("cannot be in both `enter` and `link`");
                }
                Some((id, _)) if self.declared.thread_locals.variables.contains(&id) => {}
                Some((_, variable))
                    if kind == Declaration::ThreadPrivate
                        && self.source.is_cxx()
                        && !variable.is_plain_old_data =>
                {
                    return refuse(
                        "is an object, which needs a declaration of its own to be threadprivate",
                    );
                }
                Some(_) => all.push(Listed { kind, name }),
                None if is_indirect(&directive.clauses) => {
                    all.push(Listed { kind: Declaration::Indirect, name })
                }
                // Any function with a body can run on the device.
                None if matches!(kind, Declaration::Resident | Declaration::HostOnly) => {}
                None => return refuse("is not a variable"),
            }
        }
        Ok(Form::Declaration(all))
    }

    fn allocate(
        &mut self,
        Directive { clauses, .. }: &Directive,
        items: &[ListItem],
    ) -> Planned<Form> {
        let allocation = self.allocation_of(
            clause!(clauses, Allocator.allocator).cloned(),
            clause!(clauses, Align.alignment).cloned(),
        );
        let mut variables = Vec::new();
        for item in items {
            let subject = self.resolve(item)?;
            let is_local = subject.variable.storage == Storage::Automatic;
            subject.id.map_or(Ok(()), |id| self.check_stored(DirectiveKind::Allocate, item, id))?;
            match allocation.allocator.as_ref().filter(|_| allocation.may_be_users()) {
                _ if self.allocated.iter().any(|it| {
                    it.subject.is(&subject) && it.directive != self.site.tokens.start
                }) || variables.iter().any(|it| subject.is(it)) =>
                {
                    return Err(error_at!(item.span, "`{}` is allocated twice", item.text));
                }
                Some(allocator) if !is_local => {
                    return Err(error_at!(
                        allocator.span,
                        "a global or static variable needs a predefined allocator"
                    ));
                }
                Some(allocator) if allocation.is_reserved(&subject.variable, self.source) => {
                    self.check_allocator_is_ready(&subject, allocator)?
                }
                _ => {}
            }
            if is_local {
                let is_own = |token: &usize| {
                    self.facts.reference_at(*token).map(|it| it.variable) == subject.id
                        && matches!(subject.variable.shape(), Shape::Class | Shape::Dependent)
                };
                let returns = self.facts.returned_names.iter().copied().filter(is_own).collect();
                let (subject, allocation, directive) =
                    (subject.clone(), allocation.clone(), self.site.tokens.start);
                self.allocated.push(Allocated { subject, allocation, directive, returns });
            }
            variables.push(subject);
        }
        Ok(Form::Allocate { variables, allocation })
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
            let error = error_at!(
                allocator.span,
                "this allocator must be set before `{}` is declared",
                subject.spelling
            );
            Err(error.label(self.source.span_at(token), "it is set here"))
        })
    }
}
