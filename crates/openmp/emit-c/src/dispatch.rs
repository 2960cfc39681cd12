//! `dispatch`: the call that it governs, and the arguments that it adjusts and appends.

use warpline_abi::offload::{DEFAULT_DEVICE, Entry};
use warpline_omp_plan::{self as plan, Call, Variant, clause};
use warpline_omp_syntax::text::Tokens;
use warpline_omp_syntax::{AdjustOperation, Clause, Expr};

use crate::Generator;
use crate::call::Piece;

/// `omp_ipr_device_num`
const DEVICE_NUMBER_PROPERTY: i32 = -5;

/// The clauses of a `dispatch`, as code.
pub struct Dispatch<'a> {
    plan: &'a plan::Dispatch,
    /// The token after its call.
    pub call_end: usize,
    pub uses_variants: String,
    pub is_in_context: String,
    given: Vec<String>,
    /// A variable for each further one, which is null unless the call makes it.
    made: Vec<String>,
}

impl<'a> Generator<'a> {
    pub(crate) fn dispatch(&mut self, plan: &'a plan::Dispatch) {
        let (clauses, call_end) = (&plan.leaf.clauses, self.site.body.end - 1);
        self.wait_for_dependences(clauses);
        let given: Vec<_> = plan
            .given
            .iter()
            .map(|each| self.define("void *", "interop", &self.value(each)))
            .collect();
        self.select_device(clauses, &given);
        let mut made = Vec::new();
        for _ in 0..plan.made {
            let object = self.define("void *", "interop", "0");
            self.open("", &stated!(Entry::InteropDestroy, format!("&{object}")));
            made.push(object);
        }
        let mut unless = |condition: Option<&Expr>| {
            self.define("int", "condition", &format!("!{}", self.value_or(condition, "0")))
        };
        let uses_variants = unless(clause!(clauses, Novariants.condition));
        let is_in_context = unless(clause!(clauses, Nocontext.condition));
        self.dispatch =
            Some(Dispatch { plan, call_end, uses_variants, is_in_context, given, made });
        self.copy_body();
        self.dispatch = None;
    }

    /// Changes the default device for the statement, to that of `device` or of a sole interop object.
    fn select_device(&mut self, clauses: &[Clause], interops: &[String]) {
        let device = match (clause!(clauses, Device.device), interops) {
            (Some(device), _) => self.value(device),
            (None, [object]) => format!(
                "{object} ? __omp_get_interop_int({object}, {DEVICE_NUMBER_PROPERTY}, 0) \
                 : __omp_get_default_device()"
            ),
            _ => return,
        };
        let before = self.define("int", "device", "__omp_get_default_device()");
        self.open(
            &format!("__omp_set_default_device({device});"),
            &format!("__omp_set_default_device({before});"),
        );
    }

    pub(crate) fn dispatched_arguments(
        &self,
        dispatch: &Dispatch,
        call: &Call,
        variant: &Variant,
    ) -> Vec<Piece> {
        let written = dispatch.plan.arguments.iter().cloned().enumerate();
        let adjusted = |(position, argument): (usize, Tokens)| {
            let operation = variant.adjustments.iter().find(|(at, _)| *at == position);
            let code = operation.and_then(|&(_, how)| self.adjusted(dispatch, &argument, how));
            code.map_or(Piece::Words(argument), Piece::Code)
        };
        let mut arguments: Vec<_> = written.map(adjusted).collect();

        arguments.extend(self.default_arguments(call).into_iter().map(Piece::Code));
        let wanted = variant.appended.iter().skip(dispatch.given.len());
        let made = wanted.zip(&dispatch.made).map(|(kind, object)| {
            let (place, device) = (format!("&{object}"), format!("{DEFAULT_DEVICE}l"));
            format!(
                "({}, {object})",
                call!(Entry::InteropInit, place, device, u8::from(kind.targetsync))
            )
        });
        let appended = dispatch.given.iter().cloned().chain(made).take(variant.appended.len());
        let is_variadic = variant.is_variadic();
        let at = if is_variadic {
            variant.declaration.parameters.len().min(arguments.len())
        } else {
            arguments.len()
        };
        arguments.splice(at..at, appended.map(Piece::Code));

        let separated = arguments.into_iter().flat_map(|each| [Piece::Code(",".into()), each]);
        separated.skip(1).collect()
    }

    /// Code for an argument on the default device, unless it stays as it is.
    fn adjusted(
        &self,
        dispatch: &Dispatch,
        argument: &Tokens,
        how: AdjustOperation,
    ) -> Option<String> {
        let code = self.code_for_tokens(argument.clone());
        let mapped =
            |host: &str| format!("__omp_get_mapped_ptr({host}, __omp_get_default_device())");
        match how {
            AdjustOperation::Nothing => None,
            _ if dispatch.plan.device_addresses.contains(argument) => None,
            AdjustOperation::NeedDevicePtr if dispatch.plan.device_pointers.contains(argument) => {
                None
            }
            AdjustOperation::NeedDevicePtr => {
                Some(format!("(__typeof__(1 ? ({code}) : 0)){}", mapped(&code)))
            }
            AdjustOperation::NeedDeviceAddr => {
                Some(format!("*(__typeof__({code}) *){}", mapped(&self.raw_address(&code))))
            }
        }
    }
}
