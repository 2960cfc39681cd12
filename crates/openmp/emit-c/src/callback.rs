//! The functions that `declare reduction`, `declare induction` and `declare mapper` become.
//!
//! Each declaration gets names of its own. `lookup` finds them from a use.

use warpline_abi::outline::{Outline, Role};
use warpline_omp_plan::{Callback, MapClause, Offer, clause};
use warpline_omp_syntax::{Argument, ClauseKind, DirectiveKind, Expr};

use crate::Generator;
use crate::types::{Class, is_in, some};

/// One function of a declaration: its name, and how many untyped pointers it takes.
#[derive(Clone, Copy)]
pub struct Purpose(pub &'static str, usize);

pub const COMBINE: Purpose = Purpose("combine", 2);
pub const INITIALIZE: Purpose = Purpose("initialize", 2);
/// `map(request, object, flags)` adds the items of one object.
pub const MAP: Purpose = Purpose("map", 3);
/// `induce(variable, step, count)` takes `count` steps at once.
pub const INDUCE: Purpose = Purpose("induce", 3);

/// For the type at `index` in the declaration at `token`.
pub fn type_alias(token: usize, index: usize) -> String {
    format!("__omp_type{token}_{index}")
}

fn function_name(token: usize, index: usize, Purpose(purpose, _): Purpose) -> String {
    format!("__omp_{purpose}{token}_{index}")
}

impl Generator<'_> {
    /// C's nested functions are blocks, numbered far above those that [`Generator::number`] gives.
    fn block_number(&self, token: usize, index: usize, purpose: Purpose) -> usize {
        (1 << 30)
            + (self.sites.first_from(token) << 10)
            + (index << 1)
            + usize::from(purpose.0 == INITIALIZE.0)
    }

    pub(crate) fn callee(
        &self,
        &Callback { token, index, ref qualifier }: &Callback,
        purpose: Purpose,
    ) -> String {
        let name = function_name(token, index, purpose);
        match qualifier {
            Some(qualifier) => format!("{qualifier}{name}"),
            None if self.source.is_cxx() => format!("{name}::call"),
            None => {
                let function = call!(Outline::Region, self.block_number(token, index, purpose));
                format!("((void (*)({})){function})", vec!["void *"; purpose.1].join(", "))
            }
        }
    }

    /// Defines a function of the current directive, for its type at `index`.
    pub(crate) fn define_function<const PARAMETERS: usize>(
        &mut self,
        index: usize,
        purpose: Purpose,
        body: impl FnOnce(&mut Self, &[String; PARAMETERS]),
    ) {
        let name = function_name(self.site.tokens.start, index, purpose);
        let parameters: [String; PARAMETERS] = std::array::from_fn(|_| self.fresh("parameter"));
        let list = parameters.each_ref().map(|parameter| format!("void *{parameter}")).join(", ");
        let is_local = self.unit.is_in_function(self.site);
        if is_local && !self.source.is_cxx() {
            let block = self.block_number(self.site.tokens.start, index, purpose);
            self.outline(block, Role::Function, |this| {
                for parameter in &parameters {
                    code!(this, "void *{parameter} = {};", call!(Outline::PointerParameter));
                }
                body(this, &parameters)
            });
            return;
        }
        if is_local {
            code!(self, "struct {name} {{ static void call({list})");
        } else {
            code!(self, "static __inline__ void {name}({list})");
        }
        self.scoped(|this| body(this, &parameters));
        self.write(if is_local { "};" } else { "" });
    }

    /// Makes a special name, such as `omp_out`, mean the object that a parameter points to.
    pub(crate) fn name_object(&mut self, name: &str, type_name: &str, pointer: &str) {
        self.rename(name, &format!("(*({type_name} *){pointer})"));
        self.rename(&format!("decltype({name})"), type_name);
    }

    pub(crate) fn declare_callback(&mut self, offers: &[Offer], maps: &[MapClause]) {
        let directive = &self.site.directive;
        match &directive.argument {
            Argument::Mapper { type_name, variable, .. } => {
                self.declare_mapper(type_name, variable, maps, offers)
            }
            Argument::Operator { types, steps, .. }
                if directive.kind() == DirectiveKind::DeclareInduction =>
            {
                self.declare_induction(types, steps)
            }
            Argument::Operator { types, .. } => self.declare_reduction(types, offers),
            _ => unreachable!("each of the three has its argument"),
        }
    }

    fn declare_reduction(&mut self, types: &[Expr], offers: &[Offer]) {
        let clauses = &self.site.directive.clauses;
        let combiner = clause!(clauses, Combiner.expression);
        let initializer = clause!(clauses, ClauseKind::Initializer { expression, value } => (expression, value.as_ref()));
        for (index, type_name) in types.iter().enumerate() {
            let alias = type_alias(self.site.tokens.start, index);
            code!(self, "typedef __typeof__({}) {alias};", self.code_for(&type_name.text));
            self.define_function(index, COMBINE, |this, [out, input]| {
                this.name_object("omp_out", &alias, out);
                this.name_object("omp_in", &alias, input);
                code!(this, "{};", this.value_or(combiner, ""));
            });
            self.define_function(index, INITIALIZE, |this, [private, original]| {
                this.name_object("omp_priv", &alias, private);
                this.name_object("omp_orig", &alias, original);
                this.initialize(&alias, private, initializer);
            });
            let [combine, initialize] =
                [COMBINE, INITIALIZE].map(|it| function_name(self.site.tokens.start, index, it));
            let found = format!("__omp_reducer<{alias}, {combine}, {initialize}>");
            self.offer_by_type(offers.get(index), &alias, &found);
        }
    }

    /// The `initializer` clause has a statement, and a value if that declares `omp_priv`.
    fn initialize(
        &mut self,
        type_name: &str,
        storage: &str,
        initializer: Option<(&Expr, Option<&Expr>)>,
    ) {
        let value = initializer.and_then(|it| it.1).map(|value| self.code_for(&value.text));
        match (self.source.is_cxx(), &value) {
            (true, Some(value)) => {
                code!(self, "::new (__omp_place(), {storage}) {type_name} {value};")
            }
            (true, None) => code!(self, "::new (__omp_place(), {storage}) {type_name}();"),
            (false, Some(value)) => {
                let initial = self.define(type_name, "initial", value);
                code!(self, "__builtin_memcpy({storage}, &{initial}, sizeof {initial});");
            }
            (false, None) => code!(self, "__builtin_memset({storage}, 0, sizeof({type_name}));"),
        }
        if let Some((call, None)) = initializer {
            code!(self, "{};", self.code_for(&call.text));
        }
    }

    fn declare_mapper(
        &mut self,
        type_name: &Expr,
        variable: &Expr,
        maps: &[MapClause],
        offers: &[Offer],
    ) {
        let alias = type_alias(self.site.tokens.start, 0);
        code!(self, "typedef __typeof__({}) {alias};", self.code_for(&type_name.text));
        self.require(
            &is_in(&some(&alias), &[Class::Structure, Class::Union]),
            "a mapper's type must be a structure, a union or a class",
        );
        self.define_function(0, MAP, |this, [request, object, flags]| {
            this.name_object(&variable.text, &alias, object);
            this.mapper_items(request, maps, &format!("(unsigned)(unsigned long){flags}"))
        });
        let found =
            format!("__omp_mapper<{alias}, {}>", function_name(self.site.tokens.start, 0, MAP));
        self.offer_by_type(offers.first(), &alias, &found);
    }
}
