//! Reductions: the private copy, its identity, and the combiner that the marker is given.

use warpline_abi::markers::{self, ElementClass, Marker, ReductionKind, ReductionScope};
use warpline_abi::outline::Outline;
use warpline_c_facts::Shape;
use warpline_omp_plan::Reduced;
use warpline_omp_syntax::{ReductionOperator, Step};

use crate::Generator;
use crate::callback::{COMBINE, INITIALIZE};
use crate::names::Named;
use crate::types::{Class, declaration_like, either_type, is_floating, is_in, is_integer, some};

#[derive(Clone)]
pub struct Reduction {
    pub plan: Reduced,
    pub named: Named,
    /// A constant expression for whether a `declare reduction` applies.
    pub is_user_defined: String,
    /// A typedef.
    pub element: String,
    /// The variable that points to the first element of the original.
    pub original: String,
    pub count: String,
    /// For a part of an array: its distance in bytes from the array's start.
    offset: Option<String>,
    /// The variables behind the three above, which a task must copy.
    pub state: Vec<String>,
    /// The variable that points to what the initialiser is to read.
    initial: String,
    /// Code for the address of the first element of the copy.
    pub copy: String,
    /// The variable that points to what its tasks combine into, if that is not the original.
    total: Option<String>,
}

impl Reduction {
    /// The same operation between two other places, which are code for `void *`.
    pub fn between(&self, original: &str, copy: &str) -> Self {
        Reduction { original: original.to_owned(), copy: copy.to_owned(), ..self.clone() }
    }
}

impl Generator<'_> {
    /// Finds the original of a list item. A task that `joins` a reduction takes the original from
    /// the construct that began it.
    pub(crate) fn find_reduction(&mut self, plan: &Reduced) -> Reduction {
        let item = &plan.item;
        let (named, steps) = (self.named(&plan.subject), item.steps());
        let first = self.code_for(&item.first());
        let rank = named.variable.rank_after(steps.len());
        let element = self.define_type("element", &self.element_type(&first, rank));
        self.require_length(item);
        self.require_contiguous(item);
        // A bit-field has no address, so `reduce` assigns it by its name.
        let (first, extent) = match named.variable.is_bit_field {
            true => (self.define(&element, "bits", "{}"), format!("sizeof({element})")),
            false => (first, self.extent(item)),
        };
        let is_user_defined = self.is_declared_for(&plan.declared, &element);
        let (original, initial) = self.originals(plan, &self.raw_address(&first), &is_user_defined);

        let offsets = steps.iter().enumerate().filter_map(|(index, step)| match step {
            Step::Index(lower) | Step::Section { lower: Some(lower), .. } => {
                let stride = self.code_for(&item.prefix(item.root_steps() + index + 1));
                Some(format!("(long){} * (long)sizeof({stride})", self.value(lower)))
            }
            _ => None,
        });
        let offset = offsets.chain(["0".to_owned()]).collect::<Vec<_>>().join(" + ");
        let mut state = vec![original.clone()];
        state.extend((initial != original).then(|| initial.clone()));
        Reduction {
            plan: plan.clone(),
            initial,
            is_user_defined,
            total: None,
            count: self.once(
                "unsigned long",
                &format!("({extent}) / sizeof({element})"),
                &mut state,
            ),
            offset: (!steps.is_empty()).then(|| self.once("long", &offset, &mut state)),
            state,
            named,
            element,
            original,
            copy: String::new(),
        }
    }

    pub(crate) fn declare_reduction_copy(&mut self, reduction: &mut Reduction) {
        let Reduction { named, element, count, plan, is_user_defined, .. } = &*reduction;
        let placement = plan.allocation.as_ref();
        let local = self.shadow(named);

        if let ReductionOperator::Named(name) = &reduction.plan.operator {
            let message = format!(
                "no `declare reduction` named `{name}` has the type of `{}`",
                reduction.plan.item.text
            );
            self.require(is_user_defined, &message);
        }
        let is_scalar = matches!(named.variable.shape(), Shape::Integer | Shape::OtherScalar);
        // The user's initialiser constructs the object, so no constructor may have run before it.
        let is_raw = self.source.is_cxx() && !plan.declared.is_empty() && !is_scalar;
        let copy = if is_raw || reduction.offset.is_some() {
            let buffer = self.fresh("buffer");
            let room = format!("({count} + !{count})");
            let storage = if is_raw {
                format!("alignas({element}) char {buffer}[{room} * sizeof({element})];")
            } else {
                format!("{element} {buffer}[{room}];")
            };
            self.declare_placed(&storage, &buffer, None, placement);
            let start =
                format!("(char *){buffer} - {}", reduction.offset.as_deref().unwrap_or("0"));
            self.declare_over(&local, named, reduction.offset.is_some(), &start);
            format!("(void *){buffer}")
        } else {
            let declaration = format!("{};", declaration_like(named, &local));
            self.declare_placed(&declaration, &local, Some(&named.variable), placement);
            self.raw_address(&local)
        };

        let index = self.fresh("index");
        let [to, from] =
            [&copy, &reduction.initial].map(|it| format!("({element} *){it} + {index}"));
        let built_in = self.built_in_type(reduction);
        let identity = self.identity(&reduction.plan.operator, &built_in);
        self.write(&if is_scalar {
            format!("{{ enum {{ {index} }};")
        } else {
            format!("for (unsigned long {index} = 0; {index} < {count}; {index}++) {{")
        });
        self.write(&self.call_declared(
            &plan.declared,
            element,
            INITIALIZE,
            &format!("{to}, {from}"),
        ));
        if is_raw {
            code!(self, "::new (__omp_place(), {to}) {built_in}({identity}); }}");
            self.destroy_at_end(element, &copy, count);
        } else {
            code!(self, "*({built_in} *)({to}) = {identity}; }}");
        }
        if reduction.plan.is_of_tasks {
            reduction.total = self.admit_tasks(reduction, &copy, &reduction.initial);
        }
        reduction.copy = copy;
    }

    /// Declares `local` so that the variable's elements, or a pointer's, start at `start`.
    fn declare_over(&mut self, local: &str, named: &Named, is_part: bool, start: &str) {
        let code = &named.code;
        match named.variable.shape() {
            Shape::Dependent if is_part => {
                let start = self.define("void *", "start", start);
                self.declare_array_or_pointer(local, named, &start);
            }
            Shape::Pointer | Shape::IncompleteArray if is_part => {
                let pointer = format!("__typeof__(&({code})[0])");
                let value = self.define(&pointer, "start", &format!("({pointer})({start})"));
                code!(self, "__typeof__({value}) {local} = {value};");
            }
            _ => self.declare_at(local, code, &named.variable, start),
        }
    }

    /// The type for the predefined operator: the element's, or `int` where that code is not reached.
    fn built_in_type(
        &mut self,
        Reduction { plan, element, is_user_defined, .. }: &Reduction,
    ) -> String {
        match plan.declared.is_empty() {
            true => element.clone(),
            false => {
                self.define_type("built_in", &either_type(is_user_defined, "0", &some(element)))
            }
        }
    }

    fn identity(&self, operator: &ReductionOperator, type_name: &str) -> String {
        use ReductionOperator::*;
        let is_signed = format!("(({type_name})-1 < ({type_name})0)");
        // A `_BitInt` may have fewer bits than its size holds.
        let is_exact = is_in(&some(type_name), &[Class::BitInteger]);
        let top = format!(
            "__builtin_elementwise_bitreverse(({})1)",
            either_type(&is_exact, &some(type_name), "0")
        );
        let bits = format!(
            "({is_exact} ? __builtin_ctzg((unsigned __int128){top}) + 1 : 8 * sizeof({type_name}))"
        );
        let infinity = if self.options.has_infinities {
            "__builtin_inf()".to_owned()
        } else {
            format!(
                "(sizeof({type_name}) > 4 ? 0x1.fffffffffffffp1023 : sizeof({type_name}) > 2 ? 0x1.fffffep127 : 65504)"
            )
        };
        let limit = |sign: &str, integer: String| {
            format!(
                "({} ? ({type_name}){sign}{infinity} : ({type_name})({integer}))",
                is_floating(&some(type_name))
            )
        };
        match operator {
            Multiply | And => format!("({type_name})1"),
            BitAnd => format!("({type_name})~({type_name})0"),
            Min => limit("", format!("~(unsigned __int128)0 >> (128 - {bits} + {is_signed})")),
            Max => limit("-", format!("(unsigned __int128){is_signed} << ({bits} - 1)")),
            _ if self.source.is_cxx() => format!("{type_name}()"),
            _ => format!("({type_name})0"),
        }
    }

    /// Has Clang outline the combiner of one element, and returns the expression that names it.
    pub(crate) fn combiner(&mut self, reduction: &Reduction) -> String {
        self.region(|this| {
            let out = this.define("void *", "out", &call!(Outline::PointerParameter));
            let input = this.define("void *", "in", &call!(Outline::PointerParameter));
            let code = this.combination(reduction, &out, &input);
            this.write(&code)
        })
    }

    /// A statement that combines the element at one `void *` into that at another.
    fn combination(&mut self, reduction: &Reduction, out: &str, input: &str) -> String {
        let Reduction { plan, element, .. } = reduction;
        let declared =
            self.call_declared(&plan.declared, element, COMBINE, &format!("{out}, {input}"));
        let built_in = self.built_in_type(reduction);
        let [out, input] = [out, input].map(|pointer| format!("*({built_in} *){pointer}"));
        declared + &predefined_combination(&plan.operator, &out, &input)
    }

    pub(crate) fn reduce(&mut self, reductions: &[Reduction], scope: ReductionScope) {
        let (bit_fields, reductions): (Vec<_>, Vec<_>) =
            reductions.iter().partition(|it| it.named.variable.is_bit_field);
        for reduction @ Reduction { named: Named { code, .. }, element, original, copy, .. } in
            bit_fields
        {
            let (own, combined) =
                (format!("*({element} *){original}"), self.combination(reduction, original, copy));
            code!(
                self,
                "{}",
                self.locked("atomic", &format!("{own} = {code}; {combined} {code} = {own};"))
            );
        }
        if reductions.is_empty() {
            return;
        }
        let mut operands = vec![(scope as u32).to_string()];
        for reduction in reductions {
            let Reduction { element, copy, count, is_user_defined, .. } = reduction;
            if let Some(total) = &reduction.total {
                self.write(&self.end_total(reduction, total, copy));
            }

            let combiner = self.combiner(reduction);
            let kind =
                format!("{is_user_defined} ? 0 : {}", kind(&reduction.plan.operator, element));
            operands.extend([
                combiner,
                kind,
                self.destination(reduction, scope),
                copy.clone(),
                format!("sizeof({element})"),
                count.clone(),
            ]);
        }
        statement!(self, Marker::Reduce, operands.join(", "));
    }
}

fn predefined_combination(operator: &ReductionOperator, out: &str, input: &str) -> String {
    use ReductionOperator::*;
    match operator {
        Add | Subtract | Named(_) => format!("{out} += {input};"),
        Multiply | BitAnd | BitOr | BitXor => format!("{out} {}= {input};", operator.spelling()),
        And | Or => format!("{out} = {input} {} {out};", operator.spelling()),
        Min => format!("{out} = {input} < {out} ? {input} : {out};"),
        Max => format!("{out} = {input} > {out} ? {input} : {out};"),
    }
}

/// A constant expression for the [`ReductionKind`].
fn kind(operator: &ReductionOperator, element: &str) -> String {
    use markers::ReductionOperator as Known;
    let operator = match operator {
        ReductionOperator::Add | ReductionOperator::Subtract => Known::Add,
        ReductionOperator::Multiply => Known::Multiply,
        ReductionOperator::BitAnd => Known::BitAnd,
        ReductionOperator::BitOr => Known::BitOr,
        ReductionOperator::BitXor => Known::BitXor,
        ReductionOperator::And => Known::LogicalAnd,
        ReductionOperator::Or => Known::LogicalOr,
        ReductionOperator::Min => Known::Min,
        ReductionOperator::Max => Known::Max,
        ReductionOperator::Named(_) => Known::UserDefined,
    };
    let [other, signed, unsigned, float] =
        [ElementClass::Other, ElementClass::Signed, ElementClass::Unsigned, ElementClass::Float]
            .map(|class| ReductionKind { operator, class }.number());
    let value = some(element);
    let (is_integer, is_floating) = (is_integer(&value), is_floating(&value));
    let integer = either_type(&is_integer, &value, "0");
    format!(
        "{is_floating} ? {float} : !{is_integer} ? {other} : ({integer})-1 < 0 ? {signed} : {unsigned}"
    )
}
