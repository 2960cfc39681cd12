//! Gives the syntax tree its meaning: names, types, overloads, templates and constants.
//!
//! Declarations are checked in order. The body of a method waits for the end of its struct, and
//! that of a template's instance for the end of the file. An error abandons one statement or
//! declaration; the names that it would have declared then cause no further errors.

mod access;
mod atomics;
mod attributes;
mod binding_time;
mod buffers;
mod builtins;
mod calls;
mod conversions;
mod deduction;
mod entry;
mod expressions;
mod folding;
mod functions;
mod globals;
mod initializers;
mod inline_attributes;
mod inline_spirv;
mod inline_types;
mod intrinsics;
mod nodes;
mod operators;
mod overloads;
mod passing;
mod pointers;
mod scopes;

mod statements;
mod static_members;
mod structs;
mod subobjects;
mod templates;
mod textures;
mod type_facts;
mod type_names;
mod variables;

use std::cell::Cell;
use std::collections::VecDeque;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use warpline_diagnostics::Span;

use crate::ast::{self, Declaration};
use crate::options::Options;
use crate::report::{Failure, Report, Result, fail};
use crate::symbols::{
    Entity, Instantiation, Scope, ScopeId, ScopeKind, Signature, StructInfo, Template,
};
use crate::typed::{Expression, FunctionId, Program, Statement, VariableId};
use crate::types::{StructId, Type};
use globals::ConstantBlock;

struct Checker<'a, 'c> {
    arena: &'a Bump,
    options: &'c Options,
    report: &'c mut Report,
    program: Program<'a>,
    /// What only checking needs to know of the program's structs and functions, by their ids.
    structs: Vec<StructInfo<'a>>,
    signatures: Vec<Signature<'a>>,
    templates: Vec<Template<'a>>,
    scopes: Vec<Scope<'a>>,
    scope: ScopeId,
    /// Outside all functions, the one that runs the entry point.
    body: Body<'a>,
    /// What runs before the entry point to initialise static variables.
    start_up: Vec<Statement<'a>>,
    start_up_calls: Vec<(FunctionId, Span)>,
    /// The methods of the structs that are being defined.
    waiting_methods: Vec<FunctionId>,
    waiting_instances: VecDeque<FunctionId>,
    /// The copies of functions with `T[]` parameters, by the types that those then have.
    sized_copies: FxHashMap<(FunctionId, Vec<Type<'a>>), FunctionId>,
    open_structs: usize,
    /// The `cbuffer` whose members are being declared.
    open_block: Option<ConstantBlock>,
    /// `$Globals`, once it has a member.
    default_block: Option<ConstantBlock>,
    /// The resources with `[[vk::combinedImageSampler]]`.
    combined: Vec<usize>,
    predeclared_structs: FxHashMap<&'a str, StructId>,
    /// By their opcode, size, alignment and operands.
    inline_types: FxHashMap<([u32; 3], Vec<Type<'a>>), Type<'a>>,
    /// The functions that are declared with `export`, or with `[shader]`.
    exported: Vec<FunctionId>,
    instantiation: Option<&'a Instantiation<'a>>,
    instantiations: usize,
    /// How often a name that may depend on a template's parameters has been used.
    dependent_uses: Cell<usize>,
    /// The variable whose initialiser is being checked, and its scope.
    initialized: Option<(&'a str, ScopeId)>,
    expression_depth: usize,
    expressions_checked: usize,
    slots: usize,
}

/// The function whose statements are being checked.
struct Body<'a> {
    result: Type<'a>,
    this: Option<Expression<'a>>,
    statements: Vec<Statement<'a>>,
    calls: Vec<(FunctionId, Span)>,
    /// The `groupshared` variable that it hands to `DispatchMesh`.
    mesh_payload: Option<VariableId>,
    /// The variables before this one were declared outside the function.
    first_variable: usize,
    is_precise: bool,
    has_return: bool,
    can_break: bool,
    can_continue: bool,
    /// Whether a constant condition keeps this code from running.
    is_dead: bool,
}

impl<'a> Body<'a> {
    fn new(result: Type<'a>, program: &Program) -> Self {
        Body {
            result,
            this: None,
            statements: Vec::new(),
            calls: Vec::new(),
            mesh_payload: None,
            first_variable: program.variables.len(),
            is_precise: false,
            has_return: false,
            can_break: false,
            can_continue: false,
            is_dead: false,
        }
    }
}

pub fn check<'a>(
    declarations: &'a [Declaration<'a>],
    arena: &'a Bump,
    options: &Options,
    report: &mut Report,
) -> Result<Program<'a>> {
    let mut checker = Checker {
        arena,
        options,
        report,
        program: Program::default(),
        structs: Vec::new(),
        signatures: Vec::new(),
        templates: Vec::new(),
        scopes: vec![Scope::new(ScopeKind::Namespace, None, "")],
        scope: ScopeId::GLOBAL,
        body: Body::new(Type::Void, &Program::default()),
        start_up: Vec::new(),
        start_up_calls: Vec::new(),
        waiting_methods: Vec::new(),
        waiting_instances: VecDeque::new(),
        sized_copies: FxHashMap::default(),
        open_structs: 0,
        open_block: None,
        default_block: None,
        combined: Vec::new(),
        predeclared_structs: FxHashMap::default(),
        exported: Vec::new(),
        inline_types: FxHashMap::default(),
        instantiation: None,
        instantiations: 0,
        dependent_uses: Cell::new(0),
        initialized: None,
        expression_depth: 0,
        expressions_checked: 0,
        slots: 0,
    };
    let vulkan = checker.new_scope(ScopeKind::Namespace, "vk");
    checker.redeclare(ast::Name::made_up("vk", Span::default()), Entity::Namespace(vulkan));
    checker.declarations(declarations);
    checker.check_waiting_instances();
    if !checker.report.has_errors() {
        checker.combine_samplers()?;
        checker.entry_points()?;
    }
    if checker.report.has_errors() { Err(Failure::ALREADY_REPORTED) } else { Ok(checker.program) }
}

impl<'a> Checker<'a, '_> {
    fn keep<T>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn keep_all<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
    }

    fn keep_text(&self, text: &str) -> &'a str {
        self.arena.alloc_str(text)
    }

    /// Reports a failure, with the uses of templates that led to it.
    fn recover<T>(&mut self, result: Result<T>) -> Option<T> {
        const SHOWN: usize = 4;
        let uses = std::iter::successors(self.instantiation, |inner| inner.outer).take(SHOWN);
        let add_use = |failure: Failure, used: &Instantiation| {
            failure.label(used.span, format!("in `{}`, first needed here", used.name))
        };
        result.map_err(|failure| self.report.add(uses.fold(failure, add_use))).ok()
    }

    fn declarations(&mut self, declarations: &'a [Declaration<'a>]) {
        for declaration in declarations {
            if !self.report.is_full() {
                let result = self.declaration(declaration);
                self.recover(result);
            }
        }
    }

    fn declaration(&mut self, declaration: &'a Declaration<'a>) -> Result<()> {
        match *declaration {
            Declaration::Variables(variables)
                if let Some(form) = self.subobject_form(&variables.ty) =>
            {
                variables
                    .declarators
                    .iter()
                    .try_for_each(|declarator| self.subobject(form, declarator))
            }
            Declaration::Variables(variables) => self.variables(variables, Self::variable),
            Declaration::Aliases(aliases) => self.variables(aliases, Self::alias),
            Declaration::Function(function) => {
                let result = self.function(function);
                self.poison_on_failure(&function.name, result)
            }
            Declaration::Template(template) => self.template(template),
            Declaration::ConstantBlock(block) => self.constant_block(block),
            Declaration::Namespace(name, members) => self.namespace(name, members),
            Declaration::UsingNamespace(path) => match self.resolve(path)? {
                Entity::Namespace(namespace) => {
                    self.scopes[self.scope.0].imports.push(namespace);
                    Ok(())
                }
                _ => fail(path.span, format!("`{}` is not a namespace", path.last.name.text)),
            },
            Declaration::Using(path) => {
                let entity = self.find(path)?;
                self.declare(path.last.name, entity)
            }
            Declaration::StaticAssert(condition, message) => {
                match self.constant_integer(condition)? {
                    0 => fail(condition.span, format!("static assertion failed {message}").trim()),
                    _ => Ok(()),
                }
            }
        }
    }

    fn namespace(
        &mut self,
        name: Option<ast::Name<'a>>,
        members: &'a [Declaration<'a>],
    ) -> Result<()> {
        let scope = match name {
            None => self.scope,
            Some(name) if self.scope_kind() != ScopeKind::Namespace => {
                return fail(name.span, "a namespace cannot be declared here");
            }
            Some(name) => match self.declared_here(name.text) {
                Some(Entity::Namespace(reopened)) => reopened,
                _ => {
                    let scope = self.new_scope(ScopeKind::Namespace, self.qualified(name.text));
                    self.declare(name, Entity::Namespace(scope))?;
                    scope
                }
            },
        };
        self.within(scope, |checker| checker.declarations(members));
        Ok(())
    }

    /// The struct whose members are being declared.
    fn open_struct(&self) -> Option<StructId> {
        match self.scope_kind() {
            ScopeKind::Struct(id) => Some(id),
            _ => None,
        }
    }
}
